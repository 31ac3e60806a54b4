package environments

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestNamingAnInstalledDependencyKeepsASessionsVariables(t *testing.T) {
	s := native(t, "mcp")
	needInstallers(t, s)
	s.Configure(t, newRegistry(t).config())
	client := s.MCP(t)
	for language, another := range map[string]string{"python": "six>=99", "javascript": "@team/tool"} {
		run := func(code, name string) rig.Result {
			arguments := map[string]any{"language": language, "session": language, "code": code, "packages": []string{name}}
			result, err := rig.Retry(6, func() (result rig.Result, err error) {
				err = client.Call(t.Context(), "run_code", arguments, &result)
				return result, err
			})
			require.NoError(t, err)
			return result
		}
		rig.RequireStatus(t, "ok", run("x = 1", "greeter"))
		kept := run("x", "helper")
		rig.RequireStatus(t, "ok", kept)
		assert.Empty(t, kept.Message)
		assert.Contains(t, run("1", another).Message, "because the session's packages changed")
	}
}
