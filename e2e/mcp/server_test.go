package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// rawServer is a server spoken to by hand, in an older revision of the protocol, with one call to run_code under way.
type rawServer struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Scanner
}

func startCall(t *testing.T, a *rig.Account, request rig.Request) rawServer {
	cmd := a.Command(t.Context(), "mcp")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	arguments, err := json.Marshal(request)
	require.NoError(t, err)
	fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_code","arguments":%s}}
`, arguments)
	return rawServer{cmd, stdin, bufio.NewScanner(stdout)}
}

func TestStdoutCarriesOnlyProtocol(t *testing.T) {
	server := startCall(t, account(t), rig.Bash("echo noise; echo noise >&2; cat"))
	var answered []int
	for server.stdout.Scan() {
		var message struct {
			JSONRPC string
			ID      int
			Result  struct{ StructuredContent rig.Result }
		}
		require.NoError(t, json.Unmarshal(server.stdout.Bytes(), &message), server.stdout.Text())
		assert.Equal(t, "2.0", message.JSONRPC)
		answered = append(answered, message.ID)
		if message.ID == 2 {
			assert.Equal(t, "noise\n", message.Result.StructuredContent.Stdout)
			require.NoError(t, server.stdin.Close())
		}
	}
	assert.Subset(t, answered, []int{1, 2})
	assert.NoError(t, server.Wait())
}

func TestARunEndsWithItsServer(t *testing.T) {
	for name, end := range map[string]func(rawServer) error{
		"dropped connection": func(s rawServer) error { return s.stdin.Close() },
		"SIGTERM":            func(s rawServer) error { return s.Process.Signal(syscall.SIGTERM) },
		"SIGKILL":            func(s rawServer) error { return s.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			rig.EachUser(t, func(t *testing.T, a *rig.Account) {
				a.NeedNative(t)
				sleeper := rig.NewSleeper()
				server := startCall(t, a, rig.Bash(string(sleeper)).Within(300))
				sleeper.Await(t)
				require.NoError(t, end(server))
				rig.Vanishes(t, "the code", sleeper.Processes)
				rig.Vanishes(t, "the server or a plugin", a.Processes)
				_ = server.Wait()
				rig.Vanishes(t, "cgroups", func() []string { return rig.Cgroups(server.Process.Pid) })
			})
		})
	}
}

func TestPluginsGetNoSecretsAndRestart(t *testing.T) {
	a := account(t)
	a.Setenv("CANARY_API_KEY", "canary")
	server := a.MCP(t)
	run := func() {
		result, err := server.Run(t.Context(), rig.Bash("env"))
		require.NoError(t, err)
		assert.Contains(t, result.Stdout, "PATH=")
		assert.NotContains(t, result.Stdout, "canary")
	}
	run()

	running := a.Processes()
	i := slices.IndexFunc(running, func(p rig.Process) bool { return strings.HasSuffix(p.Executable, "plugin-bash") })
	require.NotEqual(t, -1, i, running)
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", running[i].PID))
	require.NoError(t, err)
	assert.NotContains(t, string(environment), "canary")

	require.NoError(t, syscall.Kill(running[i].PID, syscall.SIGKILL))
	run()
}
