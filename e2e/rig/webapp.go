package rig

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// WebApp runs the manual's example against a server, and gives its address.
func (a *Account) WebApp(t *testing.T, serverURL string) string {
	t.Helper()
	_, err := exec.LookPath("node")
	Need(t, err == nil, "node, for the example web app")
	cmd := exec.CommandContext(t.Context(), "node", Checkout("docs/examples/webapp/server.mjs"))
	cmd.Env, cmd.Stderr = append(os.Environ(), "PORT=0", "SANDBOX_URL="+serverURL, "APP_TOKEN="+a.AddToken(t, "webapp")), os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "Open "))
}
