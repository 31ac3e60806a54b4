package http

import (
	"context"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func connect(t *testing.T, api rig.API, options *mcp.ClientOptions) rig.MCP {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: api.URL + "/mcp", HTTPClient: &http.Client{Transport: api}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "admin", Version: "1"}, options).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return rig.MCP{ClientSession: session}
}

func TestMCPIsTheTokensCaller(t *testing.T) {
	a := newAccount(t, "")
	s := a.Serve(t, "--concurrency", "1", "--queue", "0")
	user := s.As(a.AddToken(t, "app")).For("one")
	client := connect(t, user, nil)
	var result rig.Result
	require.NoError(t, client.Call(t.Context(), "run_code", object{"language": "bash", "code": "echo hi >f", "session": "s"}, &result))
	assert.Equal(t, "ok", get[run](t, user, "/api/runs/"+result.ID).Status)
	assert.Contains(t, user.Want(t, 200, "POST /api/execute", object{"language": "bash", "code": "cat f", "session": "s"}).Body, `"stdout":"hi\n"`)
	assert.Empty(t, get[[]object](t, s.API, "/api/sessions"), "the client's own name counts for nothing")

	s.Stream(t, "POST /api/execute", rig.Bash(string(rig.NewSleeper())))
	_, err := client.Run(t.Context(), rig.Bash("true"))
	assert.ErrorContains(t, err, "too many requests")
}

func TestMCPOfAnEarlierProtocol(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	api := s.With("Accept", "application/json, text/event-stream").With("Content-Type", "application/json").With("Mcp-Protocol-Version", "2025-06-18")
	call := func(code string) object {
		return object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": "run_code", "arguments": rig.Bash(code).Within(200)}}
	}
	assert.Contains(t, api.Want(t, 200, "POST /mcp", call("echo $((6 * 7))")).Body, `"stdout":"42\n"`)
	sleeper := rig.NewSleeper()
	ctx, drop := context.WithCancel(t.Context())
	go func() { _, _ = api.Try(ctx, "POST /mcp", call(string(sleeper))) }()
	sleeper.Await(t)
	drop()
	rig.Vanishes(t, "the run", sleeper.Processes)
}

func TestElicitationTakesTheApproveRole(t *testing.T) {
	a := newAccount(t, askAlways)
	s := a.Serve(t)
	agrees := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: object{"approve": true}}, nil
	}}
	for role, want := range map[string]string{"run": "pending_approval", "run,approve": "ok"} {
		result, err := connect(t, s.As(a.AddToken(t, want, "--role", role)), agrees).Run(t.Context(), rig.Bash("true"))
		require.NoError(t, err)
		assert.Equal(t, want, result.Status)
	}
	assert.Equal(t, 1, a.Executions(t))
}
