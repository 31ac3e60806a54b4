// Package mounts tests what a box sees of a mounted folder, and what it can't reach through one.
package mounts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// canary is the content of every file that code must not read.
const canary = "canary-7f3a"

// fixture is an MCP server that shares one folder. It starts at the first call.
type fixture struct {
	*rig.Sandbox
	share string
	// from and at are the mount that calls ask for. An empty at is the path on the host.
	from, at string
}

func nativeTargets() []rig.Target {
	return []rig.Target{{Backend: "native", User: rig.Root, Frontend: rig.OverMCP}, {Backend: "native", User: rig.Ordinary(), Frontend: rig.OverMCP}}
}

func allTargets() []rig.Target {
	return append(nativeTargets(), rig.Target{Backend: "docker", User: rig.Ordinary(), Frontend: rig.OverMCP})
}

func each(t *testing.T, targets []rig.Target, test func(*testing.T, *fixture)) {
	rig.Each(t, targets, func(t *testing.T, s *rig.Sandbox) {
		// An overlay's options would take these characters for separators.
		f := &fixture{Sandbox: s, share: s.Work + "/a,b:c d", at: "/data"}
		f.from = f.share
		f.put(t, "plain", "plain\n")
		s.Setenv("SANDBOX_HOME", f.share+"/state")
		s.State = f.share + "/state"
		s.Configure(t, fmt.Sprintf("shares = [%q]\n", f.share))
		test(t, f)
	})
}

// put makes a file in the share that only its owner can read.
func (f *fixture) put(t *testing.T, name, content string) {
	t.Helper()
	f.host(t, `umask 077; mkdir -p "$(dirname "$1")"; printf %s "$2" >"$1"`, name, content)
}

// host runs a script in the share, as the account's user.
func (f *fixture) host(t *testing.T, script string, args ...string) {
	t.Helper()
	user := *f.Account
	user.Wrapper = nil
	out := user.Exec(t, "", append([]string{"bash", "-ec", `mkdir -p -m 700 "$0"; cd "$0"; ` + script, f.share}, args...)...)
	require.Zero(t, out.ExitCode, out.Stderr)
}

type result struct {
	rig.Result
	VariablesLost bool `json:"variables_lost"`
}

func (f *fixture) try(t *testing.T, request rig.Request, session string) (r result, err error) {
	mount := map[string]string{"from": f.from}
	if f.at != "" {
		mount["path"] = f.at
	}
	arguments := map[string]any{"language": request.Language, "code": request.Code, "mounts": []any{mount}}
	if session != "" {
		arguments["session"] = session
	}
	ctx, cancel := context.WithTimeout(t.Context(), rig.CallLimit)
	defer cancel()
	_, err = rig.Retry(13, func() (rig.Result, error) {
		return rig.Result{}, f.Client().(rig.MCP).Call(ctx, "run_code", arguments, &r)
	})
	return r, err
}

// run makes a call that must succeed, and must not print the canary.
func (f *fixture) run(t *testing.T, request rig.Request, session string) result {
	t.Helper()
	r, err := f.try(t, request, session)
	require.NoError(t, err)
	rig.RequireStatus(t, "ok", r.Result)
	require.NotContains(t, r.Stdout+r.Stderr, canary)
	return r
}

// list gives the paths in the mount, after trying to print every file there.
func (f *fixture) list(t *testing.T) []string {
	t.Helper()
	return strings.Fields(f.run(t, rig.Bash(`cd /data; find . -mindepth 1 -printf '%P\n'; find . -xtype f -exec cat {} + >&2; true`), "").Stdout)
}

// inOwnMounts has the server start in a mount namespace of its own, after a script that runs there in the share.
// It returns the file that will have the server's process id.
func (f *fixture) inOwnMounts(t *testing.T, script string) string {
	t.Helper()
	pidFile := filepath.Join(f.Home, "pid")
	f.Wrapper = []string{"unshare", "--mount"}
	start := `exec "$@"`
	if f.UID != 0 {
		f.Wrapper, start = append(f.Wrapper, "--map-current-user", "--keep-caps"), `exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`
	}
	f.Wrapper = append(f.Wrapper, "sh", "-ec", fmt.Sprintf(`(cd "$0"; %s); echo $$ >%s; %s`, script, pidFile, start), f.share)
	return pidFile
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.TrimSpace(string(content))
}
