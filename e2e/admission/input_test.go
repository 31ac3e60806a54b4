package admission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestBadRequests(t *testing.T) {
	const mib = 1 << 20
	padded := func(size int) rig.Request { return rig.Bash("echo ok #" + strings.Repeat("x", size-len("echo ok #"))) }
	refusals := []struct {
		name    string
		request rig.Request
		says    string
	}{
		{"unknown language", rig.Request{Language: "cobol", Code: "x"}, "cobol.*bash.*javascript.*python.*typescript"},
		{"empty code", rig.Python(""), "(?i)empty|no code"},
		{"blank code", rig.Python(" \r\n"), "(?i)empty|no code"},
		{"code past the limit", padded(mib + 1), "1 MiB"},
		{"negative timeout", rig.Bash("true").Within(-1), "(?i)time"},
		{"timeout past the maximum", rig.Bash("true").Within(601), "10m|600"},
	}
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		for _, c := range refusals {
			t.Run(c.name, func(t *testing.T) { assert.Regexp(t, c.says, s.Refusal(t, c.request)) })
		}
		assert.Equal(t, "ok\n", s.Stdout(t, padded(mib).Within(600)), "exactly at the limits")
		large := rig.Bash("wc -c <f").With(rig.File{Path: "f", Content: strings.Repeat("x", 32*mib+1)})
		if s.Target.Frontend.Name == "cli" {
			assert.Equal(t, "33554433\n", s.Stdout(t, large), "the command line streams its files")
		} else {
			assert.Contains(t, s.Refusal(t, large), "32 MiB")
		}
	})
}

func TestMissingToolchain(t *testing.T) {
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		s.Setenv("SANDBOX_PYTHON", "/no/such/python")
		assert.Regexp(t, "/no/such/python.*SANDBOX_PYTHON|SANDBOX_PYTHON.*/no/such/python", s.Refusal(t, rig.Python("print(1)")))
		assert.Equal(t, "ok\n", s.Stdout(t, rig.Bash("echo ok")), "other languages still work")
	})
}
