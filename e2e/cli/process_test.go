package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// eachUser is for tests that run code.
func eachUser(t *testing.T, test func(*testing.T, *rig.Account)) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		a.NeedNative(t)
		test(t, a)
	})
}

func TestSignalsLeaveNothing(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			eachUser(t, func(t *testing.T, a *rig.Account) {
				sleeper := rig.NewSleeper()
				cmd := a.Command(t.Context(), "run", "--timeout", "5m", "-l", "bash", "-c", string(sleeper))
				require.NoError(t, cmd.Start())
				pid := cmd.Process.Pid
				box, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", sleeper.Await(t).PID))
				require.NoError(t, err)
				require.NotEmpty(t, a.Processes())
				require.Equal(t, strings.Contains(string(box), "/sandbox-"), len(rig.Cgroups(pid)) > 0, "the rig can't see the cgroup")

				if signal == syscall.SIGINT {
					require.NoError(t, cmd.Cancel())
				} else {
					require.NoError(t, cmd.Process.Signal(signal))
				}
				require.Error(t, cmd.Wait())
				if signal == syscall.SIGINT {
					assert.Equal(t, 130, cmd.ProcessState.ExitCode())
				}
				rig.Vanishes(t, "the code", sleeper.Processes)
				rig.Vanishes(t, "cgroups", func() []string { return rig.Cgroups(pid) })
				// The account checks for plugins and sockets as the test ends.
			})
		})
	}
}

func TestStreamsAreLive(t *testing.T) {
	eachUser(t, func(t *testing.T, a *rig.Account) {
		cmd := a.Command(t.Context(), "run", "-l", "python", "-c", "print('name?'); print('hi', input())")
		stdin, err := cmd.StdinPipe()
		require.NoError(t, err)
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		lines := bufio.NewScanner(stdout)

		lines.Scan()
		assert.Equal(t, "name?", lines.Text())
		fmt.Fprintln(stdin, "box")
		lines.Scan()
		assert.Equal(t, "hi box", lines.Text())
		// Stdin is still open, and the run must end regardless.
		assert.NoError(t, cmd.Wait())
	})
}

func TestBytesPassThrough(t *testing.T) {
	eachUser(t, func(t *testing.T, a *rig.Account) {
		out := a.Exec(t, "\x00\xfe\r\n", a.Bin+"/sandbox", "run", "-l", "bash", "-c", `cat; printf '\xff'`)
		assert.Equal(t, rig.Output{Stdout: "\x00\xfe\r\n\xff"}, out)
	})
}

func TestClosedStdoutEndsTheRun(t *testing.T) {
	eachUser(t, func(t *testing.T, a *rig.Account) {
		out := a.Exec(t, "", "bash", "-c", `"$0" run -l bash -c 'timeout 60 yes' | head -1`, a.Bin+"/sandbox")
		assert.Equal(t, "y\n", out.Stdout)
		log := a.Audit(t)
		require.Len(t, log, 2, "the outcome is not on record")
		assert.Equal(t, "cancelled", log[1].Outcome)
	})
}

func TestUnusualSurroundings(t *testing.T) {
	for name, arrange := range map[string]func(*testing.T, *rig.Account){
		"strict umask": func(_ *testing.T, a *rig.Account) { a.Wrapper = []string{"sh", "-c", `umask 077; exec "$@"`, "sh"} },
		"private installation": func(t *testing.T, a *rig.Account) {
			require.NoError(t, os.Chown(a.Bin, a.UID, -1))
			require.NoError(t, os.Chmod(a.Bin, 0o700))
		},
		"TMPDIR too long for a socket's name": func(t *testing.T, a *rig.Account) {
			dir := a.Home + "/" + strings.Repeat("t", 110)
			a.Write(t, dir+"/kept", "")
			a.Setenv("TMPDIR", dir)
		},
		"impostors in the current folder": func(t *testing.T, a *rig.Account) {
			for _, name := range []string{"sandbox-plugin-python", "sandbox-guest", "python3", "json.py", "sitecustomize.py"} {
				a.Write(t, a.Work+"/"+name, "#!/bin/sh\nexit(9)\n")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachUser(t, func(t *testing.T, a *rig.Account) {
				arrange(t, a)
				assert.Equal(t, rig.Output{Stdout: "1\n"}, a.CLI(t, "run", "-l", "python", "-c", "open('f', 'w'); print(1)"))
			})
		})
	}
}

func TestMissingGuestIsNamed(t *testing.T) {
	eachUser(t, func(t *testing.T, a *rig.Account) {
		require.NoError(t, os.Remove(a.Bin+"/sandbox-guest"))
		out := a.CLI(t, "run", "-l", "bash", "-c", "echo ran")
		assert.Equal(t, 125, out.ExitCode)
		assert.Empty(t, out.Stdout)
		assert.Regexp(t, `^sandbox: .*sandbox-guest.*\n$`, out.Stderr)
	})
}

func TestDoctorWithoutUserNamespaces(t *testing.T) {
	eachUser(t, func(t *testing.T, a *rig.Account) {
		a.ForbidUserNamespaces(t)
		out := a.CLI(t, "doctor", "--backend", "native")
		assert.Equal(t, 1, out.ExitCode)
		assert.Contains(t, out.Stdout, "max_user_namespaces")
	})
}
