// Package sessions tests what lasts between calls, what must not, and rich output.
package sessions

import (
	"context"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// account is an ordinary user's, on the native backend.
func account(t *testing.T) *rig.Account {
	t.Helper()
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	a.Setenv("SANDBOX_BACKEND", "native")
	return a
}

// server is sandbox mcp with a client that has a name, hears progress, and may kill it.
type server struct {
	rig.MCP
	cmd      *exec.Cmd
	progress chan *mcp.ProgressNotificationParams
}

func serve(t *testing.T, a *rig.Account) *server { return serveAs(t, a, "e2e") }

func serveAs(t *testing.T, a *rig.Account, name string) *server {
	t.Helper()
	s := &server{cmd: a.Command(context.WithoutCancel(t.Context()), "mcp"), progress: make(chan *mcp.ProgressNotificationParams, 1000)}
	s.cmd.Stderr = t.Output()
	client := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { s.progress <- r.Params },
	})
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: s.cmd, TerminateDuration: rig.Patience}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	s.ClientSession = session
	return s
}

type result struct {
	Status, Stdout, Stderr, Message, ID string
	VariablesLost                       bool `json:"variables_lost"`
	Files                               []struct {
		Path, Content string
		SavedAt       string `json:"saved_at"`
	}
	Outputs []struct {
		MIMEType   string `json:"mime_type"`
		Data, Note string
		SavedAt    string `json:"saved_at"`
	}
	text   string
	images []*mcp.ImageContent
}

// form gives the last output of a type.
func (r result) form(mimeType string) (data string) {
	for _, output := range r.Outputs {
		if output.MIMEType == mimeType {
			data = output.Data
		}
	}
	return data
}

func (r result) value() string { return r.form("text/plain") }

// try gives a result with only its text for a request that was refused.
func (s *server) try(t *testing.T, session string, request rig.Request) result {
	t.Helper()
	var r result
	r.text, r.images = s.Try(t, rig.RunCode(session, request), &r)
	return r
}

// ok makes a call that must succeed. With no session, it gets a fresh box.
func (s *server) ok(t *testing.T, session string, request rig.Request) result {
	t.Helper()
	r := s.try(t, session, request)
	require.Equal(t, "ok", r.Status, "%.200s\n%.3000s", request.Code, r.text)
	return r
}

func (s *server) close(t *testing.T, session string) error {
	return s.Call(t.Context(), "close_session", map[string]string{"session": session}, &struct{}{})
}

func (s *server) sessions(t *testing.T) (names []string) {
	t.Helper()
	var status struct{ Sessions []struct{ Name string } }
	require.NoError(t, s.Call(t.Context(), "sandbox_status", struct{}{}, &status))
	for _, session := range status.Sessions {
		names = append(names, session.Name)
	}
	return names
}
