package http

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestOnlyAnAdminSeesHostPaths(t *testing.T) {
	a := newAccount(t, "")
	a.Setenv("SANDBOX_PYTHON", a.Dir+"/no python/python3")
	s := a.Serve(t)
	user := s.As(a.AddToken(t, "app"))
	body := func(api rig.API, route string, request any) string {
		reply, err := api.Try(t.Context(), route, request)
		require.NoError(t, err)
		return reply.Body
	}
	overMCP := func(api rig.API, request rig.Request) string {
		client := connect(t, api, nil)
		result, runErr := client.Run(t.Context(), request)
		tools, err := client.ListTools(t.Context(), nil)
		require.NoError(t, err)
		listed, err := json.Marshal([]any{tools, client.InitializeResult()})
		require.NoError(t, err)
		var status any
		statusErr := client.Call(t.Context(), "sandbox_status", object{}, &status)
		return fmt.Sprint(result, runErr, status, statusErr, string(listed))
	}
	check := func(fault string, request rig.Request) {
		require.Contains(t, body(s.API, "POST /api/execute", request), a.Dir, fault)
		require.Contains(t, overMCP(s.API, request), a.Dir, fault)
		seen := body(user, "POST /api/execute", request)
		assert.Contains(t, seen, "[path]", fault)
		seen += body(user.With("Accept", "text/event-stream"), "POST /api/execute", request) + body(user, "POST /api/check", request) + overMCP(user, request)
		for _, r := range get[[]run](t, user, "/api/runs") {
			seen += body(user, "GET /api/runs/"+r.ID, nil)
		}
		for _, path := range []string{"runs", "status", "languages", "sessions"} {
			seen += body(user, "GET /api/"+path, nil)
		}
		assert.NotContains(t, seen, a.Dir, fault)
		assert.NotContains(t, seen, "no python", fault)
	}

	events := user.Stream(t, "GET /api/events", nil)
	check("a missing toolchain", rig.Python("1"))
	assert.Contains(t, events.Until(t, "run", `"failed"`), "[path]")

	a.Write(t, a.State+"/policies/broken.rego", "package")
	check("a broken policy", rig.Bash("true"))
	a.Configure(t, "mode = ")
	check("a broken config", rig.Bash("true"))

	require.NoError(t, os.Remove(a.State+"/sandbox.db"))
	a.Write(t, a.State+"/sandbox.db", "This is no database, and is long enough for SQLite to say so.")
	assert.Contains(t, s.As("a stranger's").Want(t, 503, "GET /api/me", nil).Body, "database [path]")
}
