package core

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUnfence(t *testing.T) {
	for source, want := range map[string]string{
		"```python\na\n```":            "a\n",
		"\n```\na\nb\n```\n\n":         "a\nb\n",
		"~~~sh\na\n~~~":                "a\n",
		"````js\ns = `\n```\n`\n````":  "s = `\n```\n`\n",
		"```py\n```":                   "",
		"a = '''\n```\nb\n```\n'''":    "a = '''\n```\nb\n```\n'''",
		"```python\nnever closed":      "```python\nnever closed",
		"`date`\n`date`":               "`date`\n`date`",
		"````python\ntoo short\n```\n": "````python\ntoo short\n```\n",
	} {
		assert.Equal(t, want, string(unfence([]byte(source))), "%q", source)
	}
}

func TestSourceName(t *testing.T) {
	language := &Description{Extensions: []string{".js", ".mjs"}}
	for given, want := range map[string]string{
		"": "main.js", "tool.mjs": "tool.mjs", "TOOL.MJS": "TOOL.mjs", "tool": "tool.js", "notes.txt": "notes.js",
		"-e.js": "main.js", "a\nb.js": "main.js", "taken.js": "taken_2.js",
	} {
		assert.Equal(t, want, sourceName(given, language, []Blob{{Path: "taken.js/inner"}}), "%q", given)
	}
}

func TestAFloodOfFindingsHidesNoCapability(t *testing.T) {
	var findings []Finding
	for i := range 5000 {
		findings = append(findings, Finding{Capability: "filesystem", Symbol: fmt.Sprint("/", i)})
	}
	last := Finding{Capability: "process", Symbol: "system"}
	kept := sampleFindings(append(findings, last))
	assert.LessOrEqual(t, len(kept), maxFindings)
	assert.Contains(t, kept, last)
}

func TestAnythingButAVerdictDenies(t *testing.T) {
	assert.Equal(t, Allow, failClosed(Decision{Verdict: Allow}, nil).Verdict)
	assert.Equal(t, Deny, failClosed(Decision{Verdict: Allow}, errors.New("broken")).Verdict)
	assert.Equal(t, Deny, failClosed(Decision{}, nil).Verdict)
}
