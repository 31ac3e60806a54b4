package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAServerFollowsItsDatabase(t *testing.T) {
	a := account(t)
	server, db := a.Serve(t), a.State+"/sandbox.db"
	old := server.As(a.AddToken(t, "old"))
	old.Want(t, http.StatusCreated, "POST /api/artifacts", map[string]string{"title": "kept", "language": "bash", "content": "true"})

	require.NoError(t, os.Rename(db, db+".aside"))
	added := server.As(a.AddToken(t, "added"))
	old.Want(t, http.StatusUnauthorized, "GET /api/me", nil)
	added.Want(t, http.StatusOK, "GET /api/me", nil)
	require.Zero(t, a.CLI(t, "token", "revoke", "added").ExitCode)
	added.Want(t, http.StatusUnauthorized, "GET /api/me", nil)

	// The file that was moved has everything up to that moment.
	require.NoError(t, os.Rename(db+".aside", db))
	assert.Contains(t, old.Want(t, http.StatusOK, "GET /api/artifacts", nil).Body, "kept")
	require.Zero(t, a.CLI(t, "token", "revoke", "old").ExitCode)
	old.Want(t, http.StatusUnauthorized, "GET /api/me", nil)

	last := server.As(a.AddToken(t, "last"))
	require.NoError(t, os.Remove(db))
	last.Want(t, http.StatusUnauthorized, "GET /api/me", nil)
}

func TestCgroupsGoEvenIfTheJanitorIsKilled(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Root)
	a.NeedNative(t)
	janitor := func() int {
		for _, p := range a.Processes() {
			if slices.Contains(p.Args, "janitor") {
				return p.PID
			}
		}
		return 0
	}
	for _, replaced := range []bool{true, false} {
		sleeper := rig.NewSleeper()
		host := a.Command(t.Context(), "run", "-l", "bash", "-c", string(sleeper))
		require.NoError(t, host.Start())
		t.Cleanup(func() { _ = host.Process.Kill() })
		sleeper.Await(t)
		cgroups := func() []string { return rig.Cgroups(host.Process.Pid) }
		rig.Need(t, len(cgroups()) > 0, "a cgroup that sandbox may divide")
		first := janitor()
		require.NotZero(t, first)
		if !replaced {
			require.NoError(t, host.Process.Signal(syscall.SIGSTOP))
		}
		require.NoError(t, syscall.Kill(first, syscall.SIGKILL))
		if replaced {
			require.Eventually(t, func() bool { return !slices.Contains([]int{0, first}, janitor()) }, rig.Patience, 10*time.Millisecond)
		}
		require.NoError(t, host.Process.Kill())
		require.Error(t, host.Wait())
		rig.Vanishes(t, "processes", a.Processes)
		rig.Vanishes(t, "the program", sleeper.Processes)
		rig.Vanishes(t, "cgroups", func() []string {
			if !replaced {
				require.Zero(t, bash(t, a, "true").ExitCode)
			}
			return cgroups()
		})
	}
}

func TestExpiredSessionsLeaveTheDisk(t *testing.T) {
	a := account(t)
	folders := func() []string {
		found, _ := filepath.Glob(a.State + "/sessions/*")
		return found
	}
	for name, start := range map[string]func(){
		"a run":    func() { require.Zero(t, bash(t, a, "true").ExitCode) },
		"a server": func() { a.Serve(t) },
	} {
		require.Zero(t, bash(t, a, "echo secret >f", "--session", "old").ExitCode)
		old := folders()
		require.Len(t, old, 1)
		require.Zero(t, bash(t, a, "echo kept >f", "--session", "new").ExitCode)
		require.NoError(t, os.Chtimes(old[0]+"/session.json", time.Time{}, time.Now().AddDate(0, 0, -8)))
		start()
		require.Eventually(t, func() bool { return !slices.Contains(folders(), old[0]) }, rig.Patience, 10*time.Millisecond, name)
		assert.Equal(t, "kept\n", bash(t, a, "cat f", "--session", "new").Stdout)
		require.Zero(t, a.CLI(t, "sessions", "close", "new").ExitCode)
	}
}
