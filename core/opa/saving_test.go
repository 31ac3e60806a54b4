package opa_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/opa"
	"sandbox/policies"
)

func TestCommentNeverSwallowsARule(t *testing.T) {
	const rules = "# Mine.\rpackage sandbox.tool\r# Why.\rdeny contains \"No.\"\r"
	policy, _ := userPolicy(t, map[string]string{"p.rego": rules})
	decision, err := policy.DecideTool(t.Context(), bash(core.Permissive))
	require.NoError(t, err)
	assert.Equal(t, []string{"No."}, decision.Reasons)

	policy, _ = userPolicy(t, map[string]string{"p.rego": rules + "\n\n"})
	_, err = policy.DecideTool(t.Context(), bash(core.Permissive))
	assert.ErrorContains(t, err, "p.rego:1: a comment ends in CR")
}

func TestHalfSavedPolicyStillDenies(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"empty":       func(path string) error { return os.Truncate(path, 0) },
		"cut short":   func(path string) error { return os.Truncate(path, int64(len(toolPackage))) },
		"moved aside": func(path string) error { return os.Rename(path, path+"~") },
	} {
		policy, dir := userPolicy(t, map[string]string{"p.rego": toolPackage + `deny contains "No."`})
		path := filepath.Join(dir, "p.rego")
		verdictAt := func(fromNow time.Duration) core.Verdict {
			require.NoError(t, os.Chtimes(dir, time.Time{}, time.Now().Add(fromNow)))
			_ = os.Chtimes(path, time.Time{}, time.Now().Add(fromNow)) // it may have been moved
			decision, err := policy.DecideTool(t.Context(), bash(core.Permissive))
			require.NoError(t, err, name)
			return decision.Verdict
		}
		require.Equal(t, core.Deny, verdictAt(0), name)
		require.NoError(t, damage(path))
		assert.Equal(t, core.Deny, verdictAt(time.Hour), name)
		assert.Equal(t, core.Allow, verdictAt(-time.Hour), name)
	}
}

func TestPoliciesBehindABrokenLinkAreAnError(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	require.NoError(t, os.Symlink("moved", home))
	_, err := opa.NewFolder(filepath.Join(home, "policies")).Check()
	assert.ErrorContains(t, err, home+" is a link to something that does not exist")
}

func TestRememberedDecisionsTellUninspectedCodeApart(t *testing.T) {
	policy, rules := opa.New(policies.FS()), core.Rules{DenyImports: []string{"pickle"}}
	broken := []core.SyntaxError{{Message: "oops", Line: 1}}
	for _, test := range []struct {
		query core.CodeQuery
		want  core.Verdict
	}{
		{core.CodeQuery{}, core.Allow},
		{core.CodeQuery{Uninspected: []core.Uninspected{{Reason: "it is nested too deeply"}}}, core.Ask},
		{core.CodeQuery{SyntaxErrors: broken, SyntaxConfirmed: true}, core.Allow},
		{core.CodeQuery{SyntaxErrors: broken}, core.Ask},
	} {
		test.query.Mode, test.query.Rules = core.Permissive, rules
		decision, err := policy.DecideCode(t.Context(), test.query)
		require.NoError(t, err)
		assert.Equal(t, test.want, decision.Verdict, "%+v", test.query)
	}
}
