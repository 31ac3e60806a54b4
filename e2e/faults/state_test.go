package faults

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func account(t *testing.T) *rig.Account {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	return a
}

func bash(t *testing.T, a *rig.Account, code string, flags ...string) rig.Output {
	return a.CLI(t, append(append([]string{"run", "-l", "bash"}, flags...), "-c", code)...)
}

func assertRefused(t *testing.T, out rig.Output, cause string) {
	t.Helper()
	assert.Equal(t, 125, out.ExitCode)
	assert.Empty(t, out.Stdout)
	assert.Regexp(t, `\Asandbox: .*`+cause+`.*\n\z`, out.Stderr)
}

func eachFile(t *testing.T, dir string, do func(path string, data []byte)) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			if data, err = os.ReadFile(path); err == nil {
				do(path, data)
			}
		}
		return err
	}))
}

func TestReadOnlyHome(t *testing.T) {
	a := account(t)
	require.Zero(t, bash(t, a, "echo kept >f", "--session", "s").ExitCode)
	require.Zero(t, a.Exec(t, "", "chmod", "-R", "a-w", a.State).ExitCode)
	assertRefused(t, bash(t, a, "echo ran"), "not run.*permission denied")
	assertRefused(t, a.CLI(t, "token", "add", "web", "--role", "run"), "writable")
	assertRefused(t, a.CLI(t, "mode", "restrictive"), "permission denied")
	assert.Equal(t, 2, a.Exec(t, `{"tool_name": "Read", "tool_input": {}}`, a.Bin+"/sandbox", "hook").ExitCode)
	assert.Contains(t, a.CLI(t, "audit").Stdout, "run_code", "reading still works")

	require.Zero(t, a.Exec(t, "", "chmod", "-R", "u+w", a.State).ExitCode)
	assert.Equal(t, "kept\n", bash(t, a, "cat f", "--session", "s").Stdout)
	assert.Zero(t, a.CLI(t, "audit", "verify").ExitCode)
}

// The home is a small tmpfs in a mount namespace of the server's own, which the test reaches through /proc.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Root)
	a.NeedNative(t)
	require.NoError(t, os.Mkdir(a.State, 0o700))
	a.Wrapper = []string{"unshare", "--mount", "sh", "-c", `mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"`, a.State}
	server := a.Serve(t)
	a.Wrapper = nil
	var home string
	for _, p := range a.Processes() {
		home = filepath.Join("/proc", strconv.Itoa(p.PID), "root", a.State)
	}
	inSession := func(code string) (rig.Reply, rig.Result) {
		reply, err := server.Try(t.Context(), "POST /api/execute", map[string]string{"language": "bash", "code": code, "session": "s"})
		require.NoError(t, err)
		if reply.Status != http.StatusOK {
			return reply, rig.Result{}
		}
		return reply, rig.Decode[rig.Result](t, reply.Body)
	}
	kept := server.Want(t, http.StatusCreated, "POST /api/artifacts", map[string]string{"title": "kept", "language": "bash", "content": "true"})
	inSession("echo kept >f")

	_, result := inSession("echo changed >f; head -c 4M /dev/zero >large")
	assert.Regexp(t, "stay as they were.*no space left.*free some disk space", result.Message)
	assert.Equal(t, "error", result.Status)
	assert.Equal(t, 125, result.ExitCode)
	assert.NotContains(t, result.Message, "program exited")

	require.Error(t, os.WriteFile(home+"/filler", make([]byte, 4<<20), 0o600))
	refusal := server.Want(t, http.StatusServiceUnavailable, "POST /api/artifacts", map[string]string{"title": "lost", "language": "bash", "content": strings.Repeat("x", 500_000)})
	assert.Contains(t, refusal.Body, "space")
	// The log's last page has room for a few records yet.
	var reply rig.Reply
	for i := 0; i < 100 && reply.Status != http.StatusServiceUnavailable; i++ {
		reply, _ = inSession("true")
	}
	assert.Regexp(t, "not run.*no space left", reply.Body)

	require.NoError(t, os.Remove(home+"/filler"))
	_, result = inSession("cat f; ls large")
	assert.Equal(t, "kept\n", result.Stdout)
	server.Want(t, http.StatusOK, "GET /api/artifacts/"+rig.Decode[struct{ ID string }](t, kept.Body).ID, nil)
	assert.Contains(t, server.Want(t, http.StatusOK, "GET /api/artifacts", nil).Body, `"total":1`)
	verified := a.CLI(t, "--home", home, "audit", "verify")
	assert.Zero(t, verified.ExitCode, verified)
}

func TestDamagedLookupsAreFoundAgain(t *testing.T) {
	a := account(t)
	for _, damage := range []string{"", "{", "null", "{}", `{"languages": 7}`} {
		assert.Equal(t, rig.Output{Stdout: "ran\n"}, bash(t, a, "echo ran"))
		eachFile(t, a.State+"/cache", func(path string, _ []byte) { a.Write(t, path, damage) })
	}
	assert.Equal(t, rig.Output{Stdout: "ran\n"}, bash(t, a, "echo ran"))
}

func TestADamagedDatabaseStopsOnlyWhatNeedsIt(t *testing.T) {
	a := account(t)
	a.AddToken(t, "web", "--role", "run")
	damaged := bytes.Repeat([]byte("rubbish "), 1024)
	a.Write(t, a.State+"/sandbox.db", string(damaged))
	assertRefused(t, a.CLI(t, "serve", "--addr", "127.0.0.1:0"), "sandbox.db.*move it aside")
	assert.Equal(t, "ran\n", bash(t, a, "echo ran").Stdout)
	a.Configure(t, "approval = 'always'")
	assertRefused(t, bash(t, a, "echo ran"), "sandbox.db.*move it aside")
	after, err := os.ReadFile(a.State + "/sandbox.db")
	require.NoError(t, err)
	assert.Equal(t, damaged, after)
}

func TestADamagedSessionIsNamedAndCanBeClosed(t *testing.T) {
	a := account(t)
	for _, isManifest := range []bool{false, true} {
		require.Zero(t, bash(t, a, "ls f || echo content >f", "--session", "s").ExitCode)
		eachFile(t, a.State+"/sessions", func(path string, data []byte) {
			if (filepath.Base(path) == "session.json") == isManifest {
				a.Write(t, path, string(data[:len(data)/2]))
			}
		})
		assertRefused(t, bash(t, a, "cat f", "--session", "s"), "damaged: close the session")
		if listed := a.CLI(t, "sessions"); isManifest {
			assert.Regexp(t, "a session is not listed: .*session.json is damaged.* delete "+a.State, listed.Stderr)
			assert.NotContains(t, listed.Stdout, "no sessions")
		} else {
			assert.Empty(t, listed.Stderr)
		}
		closed := a.CLI(t, "sessions", "close", "s")
		assert.Zero(t, closed.ExitCode, closed.Stderr)
	}
}
