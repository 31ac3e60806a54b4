package rig

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// WebApp starts the example app against a server, with the manual's command, and gives its address.
func (a *Account) WebApp(t *testing.T, serverURL string) string {
	t.Helper()
	_, err := exec.LookPath("node")
	Need(t, err == nil, "node, for the example web app")
	manual, err := os.ReadFile(Checkout("docs/web-app.md"))
	require.NoError(t, err)
	command := regexp.MustCompile(`(?m)^APP_TOKEN=\$\(sandbox (.+)\) node (\S+)$`).FindStringSubmatch(string(manual))
	require.NotNil(t, command, "the manual has no start command")
	token := a.CLI(t, strings.Fields(command[1])...)
	require.Zero(t, token.ExitCode, token.Stderr)

	cmd := exec.CommandContext(t.Context(), "node", Checkout(command[2]))
	cmd.Env, cmd.Stderr = append(os.Environ(), "PORT=0", "SANDBOX_URL="+serverURL, "APP_TOKEN="+strings.TrimSpace(token.Stdout)), os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "Open "))
}
