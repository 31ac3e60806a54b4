package http

import (
	"bufio"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// startWebApp runs the manual's example against a server, and gives its address.
func startWebApp(t *testing.T, a *rig.Account, s *rig.Server) string {
	_, err := exec.LookPath("node")
	rig.Need(t, err == nil, "node, for the example web app")
	cmd := exec.CommandContext(t.Context(), "node", rig.Checkout("docs/examples/webapp/server.mjs"))
	cmd.Env, cmd.Stderr = append(os.Environ(), "PORT=0", "SANDBOX_URL="+s.URL, "APP_TOKEN="+a.AddToken(t, "webapp")), os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "Open "))
}

func TestExampleBackend(t *testing.T) {
	a := newAccount(t, "")
	s := a.Serve(t)
	address := startWebApp(t, a, s)
	visitor := func() rig.API {
		jar, _ := cookiejar.New(nil)
		api := rig.API{URL: address, HTTP: &http.Client{Jar: jar}}.With("Content-Type", "application/json")
		api.Want(t, 401, "POST /run", rig.Bash("true"))
		assert.Contains(t, api.Want(t, 200, "GET /", nil).Body, "<dialog")
		return api
	}
	one, two := visitor(), visitor()
	assert.Contains(t, one.Want(t, 200, "POST /check", rig.Python("import os")).Body, `"capability":"os"`)
	result := rig.Decode[rig.Result](t, one.Want(t, 200, "POST /run", rig.Python("print(6 * 7)")).Body)
	assert.Equal(t, "42\n", result.Stdout)
	one.Want(t, 200, "GET /runs/"+result.ID, nil)
	two.Want(t, 404, "GET /runs/"+result.ID, nil)
}
