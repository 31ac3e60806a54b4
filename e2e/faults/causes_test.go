package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sandbox/e2e/rig"
)

// wrongFix matches the advice for causes that these tests don't bring about.
const wrongFix = `replace it|Linux 5|install|damaged|writable|landlock|its author|unknown language`

func hostPID(t *testing.T, a *rig.Account) int {
	t.Helper()
	for _, p := range a.Processes() {
		if filepath.Base(p.Executable) == "sandbox" {
			return p.PID
		}
	}
	require.FailNow(t, "sandbox is not running")
	return 0
}

func TestAMissingTMPDIRIsNamedAndNotRemembered(t *testing.T) {
	a := account(t)
	// A long path is not used for sockets.
	missing := filepath.Join(a.Dir, "t")
	a.Setenv("TMPDIR", missing)
	client := a.MCP(t)
	for _, request := range []rig.Request{rig.Bash("echo ran"), rig.TypeScript("1")} {
		_, err := client.Run(t.Context(), request)
		require.ErrorContains(t, err, "set TMPDIR to a folder that exists")
		assert.NotContains(t, err.Error(), "replace")
	}

	require.NoError(t, os.Mkdir(missing, 0o777))
	result, err := client.Run(t.Context(), rig.Bash("echo ran"))
	require.NoError(t, err)
	assert.Equal(t, "ran\n", result.Stdout)
}

func TestTooFewFilesAtEachStepOfARun(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		a.NeedNative(t)
		require.Zero(t, bash(t, a, "echo kept >f", "--session", "s").ExitCode)
		for limit := 8; ; limit++ {
			require.Less(t, limit, 100, "no run succeeds")
			a.Wrapper = []string{"prlimit", fmt.Sprintf("--nofile=%d", limit)}
			out := bash(t, a, "cat f", "--session", "s")
			assert.NotRegexp(t, wrongFix, out.Stderr, "with %d files", limit)
			if out.ExitCode == 0 {
				assert.Equal(t, "kept\n", out.Stdout)
				require.Greater(t, limit, 8, "no run fails")
				return
			}
			assert.Regexp(t, "(?i)too many open files", out.Stderr, "with %d files", limit)
		}
	})
}

// Each limit in turn fails a later step of the first box, until one is enough.
func TestAShortageDoesNotWeakenLaterRuns(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Root)
	a.NeedNative(t)
	status := func(client rig.MCP) (status struct{ Backend any }) {
		require.NoError(t, client.Call(t.Context(), "sandbox_status", map[string]any{}, &status))
		return status
	}
	client := a.MCP(t)
	pid := hostPID(t, a)
	var usual unix.Rlimit
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &usual))
	for limit := uint64(3); ; limit++ {
		require.Less(t, limit, uint64(100), "no run succeeds")
		require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: usual.Max}, nil))
		result, err := client.Run(t.Context(), rig.Bash("true"))
		if err == nil && result.Status == "ok" {
			assert.Equal(t, "native", result.Backend)
			break
		}
		said := fmt.Sprint(err, result.Message)
		assert.Contains(t, said, "too many open files", "with %d files", limit)
		assert.NotRegexp(t, wrongFix, said, "with %d files", limit)
	}
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &usual, nil))
	untroubled := status(a.MCP(t))
	require.NotNil(t, untroubled.Backend)
	assert.Equal(t, untroubled, status(client))
}

func TestAutoDoesNotFallBackForWantOfNamespaces(t *testing.T) {
	a := account(t)
	// In a user namespace of the test's own, one more is allowed, and a sleeper has taken it.
	a.Wrapper = []string{"unshare", "--map-current-user", "--keep-caps", "bash", "-c", `echo 1 >/proc/sys/user/max_user_namespaces
exec 9< <(exec unshare --user sh -c 'echo; exec sleep 100'); holder=$!; read -u 9
setpriv --inh-caps=-all --ambient-caps=-all "$@"; code=$?; kill $holder; exit $code`, "bash"}
	assertRefused(t, bash(t, a, "echo ran"), "limit on namespaces is reached")
}

func TestARunThatCannotBeWatchedIsStopped(t *testing.T) {
	a := account(t)
	a.Setenv("SANDBOX_BACKEND", "landlock")
	rig.Need(t, bash(t, a, "true").ExitCode == 0, "Linux 6.2 or later with Landlock, for the landlock backend")
	client, sleeper := a.MCP(t), rig.NewSleeper()
	ended := make(chan rig.Result, 1)
	go func() {
		result, err := client.Run(t.Context(), rig.Bash(string(sleeper)).Within(60))
		assert.NoError(t, err)
		ended <- result
	}()
	sleeper.Await(t)
	require.Zero(t, a.Exec(t, "", "prlimit", "--nofile=3:", fmt.Sprintf("--pid=%d", hostPID(t, a))).ExitCode)
	result := <-ended
	require.Zero(t, a.Exec(t, "", "prlimit", "--nofile=256:", fmt.Sprintf("--pid=%d", hostPID(t, a))).ExitCode)
	rig.RequireStatus(t, "error", result)
	assert.Regexp(t, `\AThe run was stopped, because sandbox can't enforce its limits.*ulimit -n`, result.Message)
}

func TestAKilledToolchainProbeDoesNotWeakenTheRun(t *testing.T) {
	a := account(t)
	once := a.Work + "/killed"
	a.Setenv("SANDBOX_PYTHON", a.Write(t, a.Home+"/python", fmt.Sprintf("#!/bin/sh\nmkdir %s 2>/dev/null && kill -9 $$\nexec /usr/bin/python3 \"$@\"\n", once)))
	out := a.CLI(t, "run", "--session", "s", "-l", "python", "-c", "print(1)")
	assertRefused(t, out, "python toolchain was killed")
	assert.Equal(t, rig.Output{Stdout: "1\n"}, a.CLI(t, "run", "-l", "python", "-c", "print(1)"))
}
