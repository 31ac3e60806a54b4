package system_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/system"
)

func (s *server) isGone(id string) bool {
	_, err := s.Engine.FindAwake(id)
	return errors.Is(err, core.ErrNotFound)
}

func TestAwakePauseAndRestart(t *testing.T) {
	server := newServer(t, "")
	s := create(t, server.admin, core.AwakeSpec{AutoPause: true, Env: map[string]string{"A": "b"}, Metadata: map[string]string{"job": "7"}})
	s.eval("python", "kept = 1")
	s.sh("mkdir -p a/b; echo one >a/b/file; echo gone >gone; ln -s a/b/file link; chmod 700 a")
	ticker := s.start(core.Command{Args: script("while true; do date +%s%N; sleep 0.01; done")})
	s.read(ticker, "\n")

	require.NoError(t, s.Pause(s.ctx))
	frozen := time.Now()
	require.ErrorIs(t, s.Pause(s.ctx), core.ErrPaused)
	_, err := s.RunCell(s.ctx, core.Cell{Code: "1"})
	require.ErrorIs(t, err, core.ErrPaused)
	time.Sleep(300 * time.Millisecond)
	thawed := time.Now()
	wasPaused, err := s.Resume(s.ctx, time.Hour)
	require.NoError(t, err)
	assert.True(t, wasPaused)
	for tick := int64(0); tick < thawed.UnixNano(); {
		lines, _ := s.read(ticker, "\n")
		for line := range strings.Lines(lines) {
			_, _ = fmt.Sscan(line, &tick)
			assert.False(t, tick > frozen.Add(100*time.Millisecond).UnixNano() && tick < thawed.UnixNano(), "a process ran during the pause")
		}
	}
	ticker.Close()
	assert.Equal(t, "1", s.eval("python", "kept"))

	s.sh("rm gone; echo two >>a/b/file")
	require.NoError(t, s.SetTimeout(0))
	eventually(t, func() bool { return s.Info().Paused })
	running := create(t, server.admin, core.AwakeSpec{})
	server.close()
	before := s.Info()

	server.start(t, "the admin's secret")
	assert.True(t, server.isGone(running.Info().ID))
	s.Awake, err = server.manager.AuthenticateAwake(s.ctx, before.ID, func(secret string) bool { return secret == before.Secret })
	require.NoError(t, err)
	assert.Equal(t, before, s.Info())
	_, err = s.Resume(s.ctx, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, "one\ntwo\na\nlink\n700 b\n", s.sh("cat link; ls; echo $(stat -c %a a) $A"))
	assert.Equal(t, "False", s.eval("python", "'kept' in dir()"))

	// Another secret is another key.
	server.close()
	server.start(t, "a new secret")
	_, err = server.manager.AuthenticateAwake(s.ctx, before.ID, func(string) bool { return true })
	require.ErrorIs(t, err, core.ErrUnauthenticated)
	left, _ := os.ReadDir(filepath.Join(server.home, "awake"))
	assert.Empty(t, left)
	var events []string
	for _, record := range server.records(t, "awake_session") {
		if record.Session == before.ID {
			events = append(events, record.Subject)
		}
	}
	assert.Equal(t, []string{"create", "pause", "resume", "timeout", "pause", "resume", "pause", "kill"}, events)
}

func TestAwakeOwnersAndTokens(t *testing.T) {
	server := newServer(t, "[awake]\nmax = 1")
	ann, bob := server.newClient(t, "ann"), server.newClient(t, "bob")
	anns, bobs := create(t, ann, core.AwakeSpec{}), create(t, bob, core.AwakeSpec{})
	_, err := ann.CreateAwake(t.Context(), core.AwakeSpec{Timeout: time.Hour})
	require.ErrorIs(t, err, core.ErrBusy)
	listed, err := bob.ListAwake(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []core.AwakeInfo{bobs.Info()}, listed)
	_, err = bob.Awake(t.Context(), anns.Info().ID)
	require.ErrorIs(t, err, core.ErrNotFound)
	_, err = server.manager.AuthenticateAwake(t.Context(), anns.Info().ID, func(secret string) bool { return secret == bobs.Info().Secret })
	require.ErrorIs(t, err, core.ErrUnauthenticated)

	sleeper := anns.start(core.Command{Args: script("sleep 1000")})
	go server.manager.Maintain(t.Context())
	require.NoError(t, server.Engine.RevokeToken(t.Context(), "ann", core.Caller{}))
	_, err = sleeper.Next(anns.ctx)
	require.ErrorIs(t, err, core.ErrNotFound)

	require.ErrorIs(t, bobs.SetTimeout(25*time.Hour), core.ErrBadRequest)
	_, err = bobs.RunCell(bobs.ctx, core.Cell{Code: "print(1); import time; time.sleep(1000)", Stdout: onWrite(func() { _ = bobs.SetTimeout(0) })})
	require.ErrorIs(t, err, core.ErrNotFound)
	eventually(t, func() bool { return server.isGone(bobs.Info().ID) })
}

func TestAwakeMemoryBudget(t *testing.T) {
	server := newServer(t, "[awake]\nmemory = \"64MiB\"")
	ann, bob := server.newClient(t, "ann"), server.newClient(t, "bob")
	small, large := create(t, bob, core.AwakeSpec{}), create(t, ann, core.AwakeSpec{})
	small.eval("python", "kept = 1")
	large.write("file", "kept")
	_, _ = large.RunCell(large.ctx, core.Cell{Code: "ballast = b'x' * 80_000_000"}) // it may be paused before it has answered
	eventually(t, func() bool {
		return slices.ContainsFunc(server.records(t, "awake_session"), func(r core.Record) bool { return r.Subject == "unload" })
	})
	assert.True(t, large.Info().Paused)
	assert.Equal(t, "1", small.eval("python", "kept"))
	_, err := large.Resume(large.ctx, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, "kept", large.sh("cat file"))

	// Ann may have three quarters of what Bob leaves, which is room for three.
	create(t, ann, core.AwakeSpec{})
	create(t, ann, core.AwakeSpec{})
	_, err = ann.CreateAwake(t.Context(), core.AwakeSpec{Timeout: time.Hour})
	require.ErrorContains(t, err, "awake.memory")
}

func TestAwakeAdmission(t *testing.T) {
	server := newServer(t, `mode = "permissive"`)
	s := create(t, server.admin, core.AwakeSpec{})
	opened := s.start(core.Command{Args: []string{"cat"}, Stdin: true})
	server.configure(t, `mode = "restrictive"`)
	refused := func(err error, reason string) {
		t.Helper()
		require.ErrorIs(t, err, core.ErrForbidden)
		require.ErrorContains(t, core.RedactError(err), reason)
	}
	refused(s.SendInput(s.ctx, opened.Info().PID, []byte("x")), "start it again")

	_, err := s.RunCell(s.ctx, core.Cell{Code: "import subprocess; open('ran', 'w')"})
	refused(err, "subprocess")
	_, err = s.StartCommand(s.ctx, core.Command{Args: script("echo >ran; cat /etc/passwd")})
	refused(err, `"/etc/passwd"`)
	_, err = s.StartCommand(s.ctx, core.Command{Args: script("cat passwd"), Dir: "/etc"})
	refused(err, `"/etc"`)
	_, err = s.StartCommand(s.ctx, core.Command{Args: script("echo"), Env: map[string]string{"BASH_ENV": "x"}})
	refused(err, "BASH_ENV")
	_, err = s.WriteFile(s.ctx, "module.py", strings.NewReader("import subprocess"))
	refused(err, "subprocess")
	_, err = s.WriteFile(s.ctx, "large.py", strings.NewReader(strings.Repeat("\n", int(core.MaxCodeSize))+"import subprocess"))
	refused(err, "could not inspect")
	s.write("module.txt", "import subprocess")
	_, err = s.Move(s.ctx, "module.txt", "module.py")
	refused(err, "subprocess")
	s.write(".bash_profile", "echo uninspected")
	assert.Equal(t, "module.txt\n", s.sh("ls /home/user"))
	_, result := s.cell(core.Cell{Code: "def"})
	assert.Equal(t, "SyntaxError", result.Error.Name)

	_, err = s.StartCommand(s.ctx, core.Command{Args: []string{"cat"}, Stdin: true})
	refused(err, "An open stdin")
	terminal := core.Command{Args: []string{"/bin/bash", "-i", "-l"}, Terminal: &core.WindowSize{Rows: 24, Columns: 80}}
	for _, approve := range []bool{false, true} {
		terminal.Ask = func(ctx context.Context, approval core.Approval, _ bool) time.Duration {
			assert.Equal(t, "2", s.eval("python", "1 + 1"), "a call that waits for a person must not keep its slot")
			assert.NoError(t, server.admin.Decide(ctx, approval.ID, approve, core.Caller{}))
			return patience
		}
		shell, err := s.StartCommand(s.ctx, terminal)
		if !approve {
			require.ErrorIs(t, err, core.ErrForbidden)
			continue
		}
		require.NoError(t, err)
		require.NoError(t, s.SendInput(s.ctx, shell.Info().PID, []byte("exit 5\n")))
		_, exit := s.read(shell, "")
		assert.Equal(t, 5, exit.Code)
	}

	terminal.Ask = func(context.Context, core.Approval, bool) time.Duration {
		assert.NoError(t, s.Kill(s.ctx))
		return time.Hour
	}
	_, err = s.StartCommand(s.ctx, terminal)
	require.ErrorIs(t, err, core.ErrNotFound)
	pending, err := server.admin.PendingApprovals(s.ctx)
	require.NoError(t, err)
	assert.False(t, slices.ContainsFunc(pending, func(a core.Approval) bool { return strings.Contains(a.Code, "bash -i") }))
}

// failingAudit refuses records while broken is set.
type failingAudit struct {
	core.Audit
	broken atomic.Bool
}

func (a *failingAudit) Append(record core.Record) error {
	if a.broken.Load() {
		return io.ErrShortWrite
	}
	return a.Audit.Append(record)
}

func second[T any](_ T, err error) error { return err }

func TestAwakeFailsClosed(t *testing.T) {
	server := newServer(t, "")
	audit := &failingAudit{Audit: server.Engine.Audit}
	server.Engine.Audit = audit
	s := create(t, server.admin, core.AwakeSpec{})
	s.write("file", "kept")
	pid := s.start(core.Command{Args: script("cat >>file"), Stdin: true}).Info().PID
	audit.broken.Store(true)
	for i, err := range []error{
		second(server.admin.CreateAwake(s.ctx, core.AwakeSpec{Timeout: time.Hour})), s.SetTimeout(time.Hour), s.Pause(s.ctx),
		second(s.RunCell(s.ctx, core.Cell{Code: "open('cell', 'w')"})), second(s.StartCommand(s.ctx, core.Command{Args: script("touch command")})),
		s.SendInput(s.ctx, pid, []byte("input")), second(s.WriteFile(s.ctx, "file", strings.NewReader(""))), s.Remove(s.ctx, "file"),
		second(s.Move(s.ctx, "file", "moved")), second(s.MakeDir(s.ctx, "made")), second(s.contentOf("file")), second(s.Stat(s.ctx, "file")),
		second(s.List(s.ctx, "", 1)), second(s.Watch(s.ctx, "", false)),
	} {
		require.ErrorContains(t, err, "could not be recorded", i)
	}
	audit.broken.Store(false)
	assert.Equal(t, "file\nkept", s.sh("ls; cat file"))
	audit.broken.Store(true)
	require.NoError(t, s.Kill(s.ctx))
}

func TestAwakeNetwork(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "granted") }))
	t.Cleanup(service.Close)
	server := newServer(t, fmt.Sprintf("[environments.net.services.api]\nurl = %q\nallow = [\"GET /\"]\nvariable = \"API\"", service.URL))
	const fetch = `python3 -c "import urllib.request as r; print(r.urlopen('${API:-http://127.0.0.2:8100}/x').read().decode())" 2>&1 | tail -1`
	s := create(t, server.admin, core.AwakeSpec{Environment: "net"})
	assert.Equal(t, "granted\n", s.sh(fetch))
	assert.True(t, slices.ContainsFunc(server.records(t, "awake_session"), func(r core.Record) bool {
		return r.Event == core.EventConnection && r.Subject == "GET api /x" && r.RunID == s.Info().ID
	}))
	assert.Contains(t, create(t, server.admin, core.AwakeSpec{Environment: "net", Offline: true}).sh(fetch), "Connection refused")
	server.configure(t, "[environments.net]\ndescription = \"nothing\"")
	assert.Contains(t, s.sh(fetch), "403")
}

// The programs here stop by themselves if a limit fails.
func TestAwakeLimits(t *testing.T) {
	server := newServer(t, "[limits]\nmemory = \"64MiB\"\nprocesses = 16")
	s := create(t, server.admin, core.AwakeSpec{})
	s.write("file", "kept")
	_, result := s.cell(core.Cell{Code: "import time; ballast = b'x' * 150_000_000; time.sleep(30)"})
	require.NotNil(t, result.Error)
	assert.Contains(t, result.Error.Value, "memory limit of 64 MiB")

	started := s.eval("python", `
import subprocess
sleepers = []
try:
    while len(sleepers) < 100: sleepers.append(subprocess.Popen(["sleep", "60"]))
except OSError: pass
len(sleepers) < 50`)
	assert.Equal(t, "True", started)
	var err error
	for i := 0; i < 50 && err == nil; i++ {
		_, err = s.StartCommand(s.ctx, core.Command{Args: []string{"/bin/bash"}, Stdin: true})
	}
	require.ErrorContains(t, err, "limit of 16 processes")
	content, err := s.contentOf("file")
	require.NoError(t, err)
	assert.Equal(t, "kept", string(content))
	s.eval("python", "for sleeper in sleepers: sleeper.kill(); sleeper.wait()")
	assert.Equal(t, "kept", s.sh("read -r line <file; echo -n $line"))
}

func TestAwakeIsRefusedOnLandlock(t *testing.T) {
	sys, err := system.Open(system.Options{Home: t.TempDir(), InstallDir: programs(t), Backend: "landlock"})
	require.NoError(t, err)
	defer sys.Close()
	_, err = sys.Service().CreateAwake(t.Context(), core.AwakeSpec{Timeout: time.Hour})
	require.ErrorIs(t, err, core.ErrUnsuited)
	require.ErrorContains(t, err, "use native or docker")
}
