package opa_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/opa"
	"sandbox/policies"
)

const toolPackage = "package sandbox.tool\n"

func userPolicy(t testing.TB, files map[string]string) (policy *opa.Policy, dir string) {
	dir = t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return opa.New(policies.FS()).With(opa.NewFolder(dir)), dir
}

func bash(mode core.Mode) core.ToolQuery {
	return core.ToolQuery{Mode: mode, ToolCall: core.ToolCall{Name: "Bash", Input: json.RawMessage(`{"command": "ls"}`)}}
}

func TestTheStrictestVerdictWins(t *testing.T) {
	policy, dir := userPolicy(t, map[string]string{
		"a.rego":       toolPackage + `ask contains "Sure?" if data.lib.is_shell(input.tool_name)`,
		"b/b.REGO":     "\ufeffpackage sandbox.tool\r\n\r\ndeny contains \"Not there.\" if input.cwd == \"/etc\"\r\n",
		"lib.rego":     "package lib\nis_shell(name) if name in shells\nshells := {\"Bash\"} if true\nelse := set()",
		"code.rego":    "package sandbox.code\ndeny contains \"No Bash.\" if input.language == \"bash\"",
		".#a.rego":     "an editor's lock",
		"notes.txt":    "not Rego",
		"a_test.rego":  "half written",
		"default.rego": toolPackage + "default never := false\nnever if input.mcp_server.name == \"x\"\ndeny contains \"x\" if never",
	})
	decision, err := policy.DecideTool(t.Context(), bash(core.Permissive))
	require.NoError(t, err)
	assert.Equal(t, core.Ask, decision.Verdict)
	assert.Equal(t, []string{"Sure?"}, decision.Reasons)
	assert.Equal(t, []string{filepath.Join(dir, "a.rego:2")}, decision.UserRules)

	inEtc := bash(core.Permissive)
	inEtc.Cwd = "/etc"
	decision, err = policy.DecideTool(t.Context(), inEtc)
	require.NoError(t, err)
	assert.Equal(t, core.Deny, decision.Verdict)
	assert.Equal(t, []string{"Not there."}, decision.Reasons)
	assert.Equal(t, []string{filepath.Join(dir, "b", "b.REGO:3")}, decision.UserRules)

	decision, err = policy.DecideTool(t.Context(), bash(core.CodeOnly))
	require.NoError(t, err)
	assert.Equal(t, core.Deny, decision.Verdict, "an ask must not soften a denial")
	assert.Empty(t, decision.UserRules)

	for language, want := range map[string]core.Verdict{"bash": core.Deny, "python": core.Allow} {
		decision, err = policy.DecideCode(t.Context(), core.CodeQuery{Mode: core.Permissive, Language: language})
		require.NoError(t, err)
		assert.Equal(t, want, decision.Verdict, language)
	}
}

func TestBuiltInRulesCannotBeWeakened(t *testing.T) {
	policy, _ := userPolicy(t, map[string]string{"mine.rego": toolPackage + `
passes := true
group := "always"
decision := {"verdict": "allow"}
ask contains "x" if { passes; group; decision; false }`})
	decision, err := policy.DecideTool(t.Context(), bash(core.CodeOnly))
	require.NoError(t, err)
	assert.Equal(t, core.Deny, decision.Verdict)
}

func TestMistakesNameFileAndLine(t *testing.T) {
	for _, test := range []struct{ file, rules, want string }{
		{"p.rego", toolPackage + "deny contains ]", "p.rego:2: unexpected"},
		{"p.rego", `deny contains "x"`, "p.rego:1: package expected"},
		{"p.rego", "package sandbox.tools\ndeny contains \"x\"", "p.rego:2: deny in package sandbox.tools has no effect"},
		{"p.rego", toolPackage + "deny contains \"x\"\ndenny contains \"x\"", "p.rego:3: denny in package sandbox.tool has no effect"},
		{"p.rego", toolPackage + "allow := true", "p.rego:2: allow in package sandbox.tool has no effect"},
		{"p.rego", toolPackage + "deny if input.cwd", "p.rego:2: deny is a set of messages"},
		{"p.rego", toolPackage + `deny[m] if m := "x"`, "p.rego:2: deny is a set of messages"},
		{"p.rego", toolPackage + `deny.git contains "x"`, "p.rego:2: deny is a set of messages"},
		{"p.rego", toolPackage + "__objections__ contains 1", "p.rego:2: the name __objections__ is reserved"},
		{"p.rego", toolPackage + "deny contains 1", "p.rego:2: this rule's message is not a string"},
		{"p.rego", toolPackage + "deny contains \"x\" if {\ninput.tool == \"Bash\"\n}", `p.rego:3: the input has no field "tool"`},
		{"p.rego", toolPackage + `deny contains "x" if input.mcp_server.nmae`, `p.rego:2: the input has no field "nmae"`},
		{"p.rego", toolPackage + `deny contains input.tol`, `p.rego:2: the input has no field "tol"`},
		{"p.rego", "package sandbox.code\ndeny contains \"x\" if input.findings[_].symbl", `p.rego:2: the input has no field "symbl"`},
		{"p.rego", toolPackage + `deny contains "x" if data.lib.risky`, "p.rego:2: no policy file defines data.lib.risky"},
		{"p.rego", toolPackage + `deny contains "x" if risky`, "p.rego:2: var risky is unsafe"},
		{"p.rego", toolPackage + `deny contains "x" if http.send({})`, "p.rego:2: undefined function http.send"},
		{"p.rego", toolPackage + `deny contains "x" if to_number(input.cwd) > 1`, "p.rego:2: to_number"},
		{"no_npm_test.rego", toolPackage + `deny contains "x"`, "no_npm_test.rego:2: a rule in a _test.rego file decides nothing"},
	} {
		policy, _ := userPolicy(t, map[string]string{test.file: test.rules})
		decision, err := policy.DecideTool(t.Context(), bash(core.Permissive))
		assert.ErrorContains(t, err, test.want)
		assert.Equal(t, core.Deny, decision.Verdict)
	}
}

func TestAFileWithoutRulesIsHarmless(t *testing.T) {
	for _, text := range []string{"", "# Nothing yet.\n", toolPackage} {
		policy, _ := userPolicy(t, map[string]string{"p.rego": text})
		decision, err := policy.DecideTool(t.Context(), bash(core.Permissive))
		require.NoError(t, err, text)
		assert.Equal(t, core.Allow, decision.Verdict)
	}
}

func TestLinksAreFollowedAndMustLeadSomewhere(t *testing.T) {
	_, elsewhere := userPolicy(t, map[string]string{"p.rego": toolPackage + `deny contains "No."`})
	policy, dir := userPolicy(t, nil)
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(dir, "team")))
	decision, err := policy.DecideTool(t.Context(), bash(core.Permissive))
	require.NoError(t, err)
	assert.Equal(t, []string{"No."}, decision.Reasons)

	require.NoError(t, os.RemoveAll(elsewhere))
	_, err = policy.DecideTool(t.Context(), bash(core.Permissive))
	assert.ErrorContains(t, err, "can't read the policies")
}

func TestReasonsAreBounded(t *testing.T) {
	policy, _ := userPolicy(t, map[string]string{"p.rego": toolPackage +
		`deny contains sprintf("%d %s", [n, input.cwd]) if some n in numbers.range(1, 50)`})
	query := bash(core.Permissive)
	query.Cwd = strings.Repeat("x", 1e5)
	decision, err := policy.DecideTool(t.Context(), query)
	require.NoError(t, err)
	assert.Len(t, decision.Reasons, 10)
	assert.Less(t, len(strings.Join(decision.Reasons, " ")), 10_000)
}

func BenchmarkDecideTool(b *testing.B) {
	builtIn := opa.New(policies.FS())
	empty, _ := userPolicy(b, nil)
	rule := toolPackage + `deny contains "No." if input.tool_input.command == "rm"`
	three, dir := userPolicy(b, map[string]string{"a.rego": rule, "b.rego": rule, "c.rego": rule})
	measure := func(name string, policy func() *opa.Policy) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := policy().DecideTool(b.Context(), bash(core.Permissive))
				require.NoError(b, err)
			}
		})
	}
	measure("cold", func() *opa.Policy { return opa.New(policies.FS()) })
	measure("cold_three_files", func() *opa.Policy { return opa.New(policies.FS()).With(opa.NewFolder(dir)) })
	measure("warm", func() *opa.Policy { return builtIn })
	measure("warm_empty_folder", func() *opa.Policy { return empty })
	measure("warm_three_files", func() *opa.Policy { return three })
}
