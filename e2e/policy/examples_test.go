package policy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const forcePush = `{"command": "git push --force"}`

func withExamples(t *testing.T) *rig.Account {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	require.NoError(t, os.CopyFS(a.State+"/policies", os.DirFS(rig.Checkout("docs", "examples", "policies"))))
	require.NoError(t, a.Own(a.State))
	return a
}

func TestTheManualQuotesItsExamples(t *testing.T) {
	manual, err := os.ReadFile(rig.Checkout("docs", "policies.md"))
	require.NoError(t, err)
	for _, name := range []string{"git.rego", "project.rego", "pickle.rego"} {
		example, err := os.ReadFile(rig.Checkout("docs", "examples", "policies", name))
		require.NoError(t, err)
		assert.Contains(t, string(manual), string(example))
	}
}

func TestExamplesGovernTheHook(t *testing.T) {
	a := withExamples(t)
	call := func(tool, field, value string) rig.HookAnswer {
		return a.Hook(t, rig.Payload(t, "s", tool, map[string]any{field: value}))
	}
	assert.Equal(t, rig.HookAnswer{Verdict: "deny", Reason: "Force pushes are not allowed: push a new commit instead."}, call("Bash", "command", "git push -f"))
	assert.Equal(t, "pass", call("Bash", "command", "git push").Verdict)
	assert.Equal(t, "pass", call("Write", "file_path", "src/a.txt").Verdict)
	assert.Equal(t, rig.HookAnswer{Verdict: "ask", Reason: "/home/me/.bashrc is outside the project."}, call("Write", "file_path", "/home/me/project/../.bashrc"))
	assert.Equal(t, "ask", call("Edit", "file_path", "~/.bashrc").Verdict)
	a.Setenv("CLAUDE_PROJECT_DIR", "/home/me")
	assert.Equal(t, "pass", call("Write", "file_path", "../a.txt").Verdict)
}

func TestPolicyTest(t *testing.T) {
	a := withExamples(t)
	out := a.CLI(t, "policy", "test")
	assert.Zero(t, out.ExitCode, out.Stderr)
	assert.Contains(t, out.Stdout, "4 passed, 0 failed")

	path := a.Write(t, a.State+"/policies/More_Test.REGO", "package more\r\ntest_one[n] if {\r\nsome n in [1, 2]\r\nprint(n)\r\nn == 1\r\n}\r\n")
	out = a.CLI(t, "policy", "test")
	assert.Equal(t, 1, out.ExitCode)
	assert.Contains(t, out.Stdout, "FAILED  "+path+":2 test_one")

	for rules, want := range map[string]string{
		"package more\ntest_web if http.send({})": path + ":2: undefined function http.send",
		"package more\n\ntest_x if ]":             path + ":3: ",
	} {
		a.Write(t, path, rules)
		out = a.CLI(t, "policy", "test")
		assert.Equal(t, 125, out.ExitCode)
		assert.Contains(t, out.Stderr, want)
	}
	assert.Contains(t, a.CLI(t, "policy", "test", a.Work).Stderr, "contains no tests")
}

func TestPolicyExplain(t *testing.T) {
	a := withExamples(t)
	explain := func(stdin string, args ...string) rig.Output {
		return a.Exec(t, stdin, append([]string{a.Bin + "/sandbox", "policy", "explain"}, args...)...)
	}
	for _, out := range []rig.Output{
		explain("", "--tool", "Bash", "--input", forcePush),
		explain(`{"tool_name": "Bash", "tool_input": ` + forcePush + `}`),
	} {
		assert.Equal(t, 126, out.ExitCode, out.Stderr)
		assert.True(t, strings.HasPrefix(out.Stdout, "deny, by "+a.State+"/policies/git.rego:3\n"), out.Stdout)
		assert.Contains(t, out.Stdout, "Force pushes")
		assert.Contains(t, out.Stdout, `"command": "git push --force"`)
	}
	out := explain("", "--tool", "Read")
	assert.Zero(t, out.ExitCode)
	assert.Contains(t, out.Stdout, "allow, by built-in tool.rego")

	var answer struct {
		Verdict string
		Reasons []struct{ Source string }
		Input   struct{ Imports []string }
	}
	out = explain("", "--json", "--mode", "restrictive", "-l", "python", "-c", "import os, pickle")
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &answer), out.Stderr)
	assert.Equal(t, "deny", answer.Verdict)
	assert.Contains(t, answer.Input.Imports, "pickle")
	assert.Equal(t, "built-in code.rego", answer.Reasons[0].Source)
	assert.Equal(t, "pickle.rego:3", filepath.Base(answer.Reasons[len(answer.Reasons)-1].Source))

	assert.Contains(t, explain("", "--tool", "Bash", "--input", "{").Stderr, "not a JSON object")
	assert.Contains(t, explain("", "--tool", "Bash", "-c", "1").Stderr, "one at a time")
	assert.NoFileExists(t, a.State+"/audit.jsonl")
}
