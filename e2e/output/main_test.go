// Package output tests where the files that runs make end up: --out, output_folder, sessions export and the guide to them.
package output

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type object = map[string]any

// result is what an MCP client is told of a run's files.
type result struct {
	Status, Message, Stdout, Stderr, Backend string
	Files                                    []savedFile
}

type savedFile struct {
	Path, Content string
	SavedAt       string `json:"saved_at"`
	Bytes         int64
}

func newAccount(t *testing.T) *rig.Account {
	t.Helper()
	t.Parallel()
	return rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary()}).Account
}

func bash(code string) object { return object{"language": "bash", "code": code} }

// run makes a call that must succeed.
func run(t *testing.T, client rig.MCP, request object) (r result) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.CallLimit)
	defer cancel()
	require.NoError(t, client.Call(ctx, "run_code", request, &r))
	require.Equal(t, "ok", r.Status, "%s\n%s", r.Message, r.Stderr)
	return r
}

func succeeds(t *testing.T, a *rig.Account, args ...string) rig.Output {
	t.Helper()
	out := a.CLI(t, args...)
	require.Zero(t, out.ExitCode, out.Stderr)
	return out
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func stat(t *testing.T, path string) os.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info
}

// desktop starts the server with the arguments and variables that install gave Claude Desktop.
func desktop(t *testing.T, a *rig.Account) rig.MCP {
	t.Helper()
	var settings struct {
		MCPServers map[string]struct {
			Args []string
			Env  map[string]string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, a.Home+"/.config/Claude/claude_desktop_config.json")), &settings))
	entry := settings.MCPServers["sandbox"]
	for name, value := range entry.Env {
		a.Setenv(name, value)
	}
	require.Equal(t, "mcp", entry.Args[0])
	return a.MCP(t, entry.Args[1:]...)
}
