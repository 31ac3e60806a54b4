package opa_test

import (
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/opa"
	"sandbox/policies"
)

func using(mode core.Mode, capability, symbol string) core.CodeQuery {
	return core.CodeQuery{Mode: mode, Findings: []core.Finding{{Capability: capability, Symbol: symbol, Line: 2}}}
}

// withFile returns the built-in policy with one file added or replaced.
func withFile(t *testing.T, name, rules string) *opa.Policy {
	files := fstest.MapFS{}
	for _, builtIn := range []string{"code/code.rego", "code/data.json"} {
		data, err := fs.ReadFile(policies.FS(), builtIn)
		require.NoError(t, err)
		files[builtIn] = &fstest.MapFile{Data: data}
	}
	files["code/"+name] = &fstest.MapFile{Data: []byte("package sandbox.code\n" + rules)}
	return opa.New(files)
}

func TestEveryFactReachesTheRules(t *testing.T) {
	policy := opa.New(policies.FS())
	var callers sync.WaitGroup
	callers.Go(policy.Warm)
	for reason, test := range map[string]struct {
		query core.CodeQuery
		want  core.Verdict
	}{
		`Line 2: "eval"`:  {using(core.CodeOnly, "eval", "eval"), core.Deny},
		"mode is unknown": {core.CodeQuery{}, core.Deny},
		`Line 4 of "a.py": oops`: {
			core.CodeQuery{Mode: core.CodeOnly, SyntaxErrors: []core.SyntaxError{{Message: "oops", Line: 4, File: "a.py"}}}, core.Deny,
		},
		"lua code that can't be inspected for eval": {
			core.CodeQuery{Mode: core.Restrictive, Language: "lua", Undetected: []string{"eval"}}, core.Ask,
		},
		`Installing "numpy"`: {core.CodeQuery{Mode: core.Restrictive, Packages: []string{"numpy"}}, core.Ask},
		`environment "cms"`: {
			core.CodeQuery{Mode: core.CodeOnly, Environment: core.EnvironmentFacts{Name: "cms", Mutating: true}}, core.Deny,
		},
		`Importing "pickle"`: {
			core.CodeQuery{Mode: core.Permissive, Imports: []string{"pickle"}, Rules: core.Rules{DenyImports: []string{"pickle"}}}, core.Deny,
		},
	} {
		callers.Go(func() {
			decision, err := policy.DecideCode(t.Context(), test.query)
			assert.NoError(t, err)
			assert.Equal(t, test.want, decision.Verdict, reason)
			assert.Contains(t, strings.Join(decision.Reasons, " "), reason)
			assert.Equal(t, len(test.query.SyntaxErrors) > 0, decision.Unparsable, reason)
		})
	}
	callers.Wait()
}

func TestPlainCodeIsAllowedWithEmptyLists(t *testing.T) {
	decision, err := opa.New(policies.FS()).DecideCode(t.Context(), core.CodeQuery{Mode: core.Restrictive})
	require.NoError(t, err)
	assert.Equal(t, core.Decision{Verdict: core.Allow, Reasons: []string{}, Warnings: []string{}}, decision)
}

func TestPolicyKnowsEveryCapability(t *testing.T) {
	policy := opa.New(policies.FS())
	for _, capability := range core.Capabilities() {
		decision, err := policy.DecideCode(t.Context(), using(core.Permissive, capability, "x"))
		require.NoError(t, err)
		assert.Equal(t, core.Allow, decision.Verdict, capability)
		assert.Len(t, decision.Warnings, 1, capability)
	}
}

func TestSymbolsAreQuotedAndShort(t *testing.T) {
	decision, err := opa.New(policies.FS()).DecideCode(t.Context(), using(core.Restrictive, "filesystem", "/\x1b\n"+strings.Repeat("語", 1e5)))
	require.NoError(t, err)
	assert.Contains(t, decision.Reasons[0], `"/\x1b\n語`)
	assert.Less(t, len(decision.Reasons[0]), 600)
}

func TestBrokenPolicyDenies(t *testing.T) {
	for _, test := range []struct{ file, rules, want string }{
		{"mine.rego", "deny contains ]", "code/mine.rego:2"},
		{"mine.rego", `deny contains "x" if to_number(input.mode) > 1`, "to_number"},
		{"mine.rego", "deny contains 1", "lists of sentences"},
		{"mine.rego", `deny contains "x" if http.send({})`, "undefined function http.send"},
		{"mine.rego", `deny contains "x" if net.lookup_ip_addr("")`, "undefined function net.lookup_ip_addr"},
		{"mine.rego", `deny contains "x" if json.match_schema({}, {})`, "undefined function json.match_schema"},
		{"mine.rego", `deny contains "x" if opa.runtime()`, "undefined function opa.runtime"},
		{"code.rego", `decision := {"verdict": "allow"} if input.never`, "undefined for this input"},
		{"code.rego", `decision := {"verdict": "yes"}`, "not allow, ask or deny"},
	} {
		decision, err := withFile(t, test.file, test.rules).DecideCode(t.Context(), core.CodeQuery{Mode: core.Permissive})
		require.ErrorContains(t, err, test.want)
		assert.Equal(t, core.Deny, decision.Verdict)
	}
}

func BenchmarkDecideCode(b *testing.B) {
	warm, plain := opa.New(policies.FS()), core.CodeQuery{Mode: core.Permissive}
	many := core.CodeQuery{Mode: core.CodeOnly}
	for line := range 200 {
		many.Findings = append(many.Findings, core.Finding{Capability: "eval", Symbol: "eval", Line: line + 1})
	}
	measure := func(name string, policy func() *opa.Policy, query core.CodeQuery) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := policy().DecideCode(b.Context(), query)
				require.NoError(b, err)
			}
		})
	}
	warm.Warm()
	measure("cold", func() *opa.Policy { return opa.New(policies.FS()) }, plain)
	measure("warm", func() *opa.Policy { return warm }, plain)
	measure("one_finding", func() *opa.Policy { return warm }, using(core.Permissive, "os", "os"))
	measure("200_findings", func() *opa.Policy { return warm }, many)
}

func TestADecisionDoesNotDependOnEarlierOnes(t *testing.T) {
	policy := opa.New(policies.FS())
	for range 3 {
		denied, err := policy.DecideCode(t.Context(), using(core.Restrictive, "eval", "eval"))
		require.NoError(t, err)
		require.Equal(t, core.Deny, denied.Verdict)
		assert.Contains(t, denied.Reasons[0], "eval")
		denied.Reasons[0] = "changed by its caller"

		allowed, err := policy.DecideCode(t.Context(), using(core.Permissive, "eval", "eval"))
		require.NoError(t, err)
		assert.Equal(t, core.Allow, allowed.Verdict)
	}
}
