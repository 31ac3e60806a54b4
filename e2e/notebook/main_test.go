// Package notebook tests code as models write it, which is for a notebook.
package notebook

import (
	"cmp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// server is sandbox mcp on one backend. It starts at the first call, so a test can set the account up before.
type server struct{ *rig.Sandbox }

// eachBackend runs a test on native and on docker, and on any other targets.
func eachBackend(t *testing.T, test func(*testing.T, server), targets ...rig.Target) {
	for _, backend := range []string{"native", "docker"} {
		targets = append(targets, rig.Target{Backend: backend, User: rig.Ordinary(), Frontend: rig.OverMCP})
	}
	rig.Each(t, targets, func(t *testing.T, s *rig.Sandbox) { test(t, server{s}) })
}

// oneOffAndInSession runs a test with no session, and then with a new one.
func oneOffAndInSession(t *testing.T, test func(t *testing.T, session string)) {
	t.Run("one-off", func(t *testing.T) { test(t, "") })
	t.Run("session", func(t *testing.T) { test(t, "s") })
}

type result struct {
	rig.Result
	Note          string
	VariablesLost bool `json:"variables_lost"`
	Outputs       []output
	// text is what a model reads, and images are what it sees.
	text   string
	images []*mcp.ImageContent
}

type output struct {
	MIMEType   string `json:"mime_type"`
	Data, Note string
	SavedAt    string `json:"saved_at"`
}

// form gives the last output of a type.
func (r result) form(mimeType string) (last output) {
	for _, output := range r.Outputs {
		if output.MIMEType == mimeType {
			last = output
		}
	}
	return last
}

func (r result) value() string { return r.form("text/plain").Data }

// try makes a call, whatever comes of it. A request that was refused gives only the result's text.
func (s server) try(t *testing.T, session string, request rig.Request) result {
	t.Helper()
	var r result
	r.text, r.images = s.Client().(rig.MCP).Try(t, rig.RunCode(session, request), &r)
	return r
}

// ok makes a call that must succeed. Unless it sets a timeout, it has time for large imports on a busy machine.
func (s server) ok(t *testing.T, session string, request rig.Request) result {
	t.Helper()
	r := s.try(t, session, request.Within(cmp.Or(request.Timeout, 3*rig.Patience.Seconds())))
	require.Equal(t, "ok", r.Status, "%.200s\n%.3000s", request.Code, r.text)
	return r
}
