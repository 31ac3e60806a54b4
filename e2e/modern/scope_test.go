package modern

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func native(t *testing.T, frontend rig.Frontend) *rig.Sandbox {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary(), Frontend: frontend})
	s.Setenv("SANDBOX_JAVASCRIPT", s.Dir+"/no-node") // doctor is quicker without
	return s
}

// systemdRun starts the account's commands with systemd-run, which unlike sandbox needs to be told where the session is.
func systemdRun(s *rig.Sandbox, args ...string) {
	s.Setenv("XDG_RUNTIME_DIR", os.Getenv("XDG_RUNTIME_DIR"))
	s.Wrapper = append([]string{"systemd-run", "--user", "--quiet"}, args...)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

func cgroupOf(t *testing.T, pid int) string {
	t.Helper()
	return "/sys/fs/cgroup" + strings.TrimPrefix(read(t, fmt.Sprintf("/proc/%d/cgroup", pid)), "0::")
}

// sleepingBox returns the cgroup of a run that lasts until the test ends.
func sleepingBox(t *testing.T, s *rig.Sandbox) string {
	sleeper := rig.NewSleeper()
	t.Cleanup(s.Start(t, rig.Bash(string(sleeper)).Within(100)))
	return cgroupOf(t, sleeper.Await(t).PID)
}

func TestAServerGetsAScope(t *testing.T) {
	s := native(t, rig.OverMCP)
	login := cgroupOf(t, os.Getpid())
	require.Regexp(t, `/session-\w+\.scope$`, login)

	box := sleepingBox(t, s)
	require.Regexp(t, `/user@\d+\.service/app\.slice/sandbox-[^/]+\.scope/sandbox-[^/]+$`, box)
	assert.Equal(t, fmt.Sprint(512<<20), read(t, box+"/memory.max"))
	assert.Equal(t, "0", read(t, box+"/memory.swap.max"))
	assert.True(t, slices.ContainsFunc(s.Processes(), func(p rig.Process) bool {
		return slices.Contains(p.Args, "janitor") && cgroupOf(t, p.PID) == login
	}), "nothing keeps the login session open")
}

func TestAKilledServerLeavesNoScope(t *testing.T) {
	s := native(t, rig.OverMCP)
	s.Wrapper = []string{"sh", "-c", `exec 3<&0; "$@" <&3 & echo $! >pid; wait`, "sh"} // the rig wants an exit code of 0
	scope := filepath.Dir(sleepingBox(t, s))
	require.Regexp(t, `/sandbox-[^/]+\.scope$`, scope)
	var pid int
	_, err := fmt.Sscan(read(t, s.Work+"/pid"), &pid)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	rig.Vanishes(t, "the scope", func() []string { found, _ := filepath.Glob(scope); return found })
}

func TestAServerStopsWithTheUnitThatStartedIt(t *testing.T) {
	s := native(t, rig.OverMCP)
	const unit = "starts-sandbox.scope"
	// The shell shares the unit, and sandbox's stdin stays open.
	systemdRun(s, "--scope", "--unit", unit, "sh", "-c", `trap 'exit 0' TERM; exec 3<&0; "$@" <&3 & wait`, "sh")
	require.Regexp(t, `/sandbox-[^/]+\.scope/`, sleepingBox(t, s))
	user := *s.Account
	user.Wrapper = nil
	stop := user.Program(context.WithoutCancel(t.Context()), "systemctl", "--user", "stop", unit)
	require.NoError(t, stop.Run())
	rig.Vanishes(t, "processes", s.Processes)
}

func TestOneRunGetsACgroupOnlyFromSystemdRun(t *testing.T) {
	s := native(t, rig.CLI)
	assert.Equal(t, cgroupOf(t, os.Getpid()), sleepingBox(t, s))
	systemdRun(s, "--scope", "-p", "Delegate=yes")
	assert.Equal(t, fmt.Sprint(512<<20), read(t, sleepingBox(t, s)+"/memory.max"))
}

func TestDoctorSaysWhatEnforcesMemory(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*rig.Sandbox)
		want    string
	}{
		"in a login":     {func(*rig.Sandbox) {}, "a version 2 cgroup in a scope from your systemd .*`sandbox run` and `exec`.*watchdog"},
		"delegated":      {func(s *rig.Sandbox) { systemdRun(s, "--scope", "-p", "Delegate=yes") }, "a version 2 cgroup\n"},
		"without a bus":  {func(s *rig.Sandbox) { s.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+s.Dir+"/no-bus") }, "a watchdog .*no scope.*no-bus.*systemd-run --user"},
		"within a limit": {func(s *rig.Sandbox) { systemdRun(s, "--scope", "-p", "MemoryMax=2G", "sh", "-c", `"$@"; exit`, "sh") }, "a watchdog .*memory.max of run-"},
	} {
		t.Run(name, func(t *testing.T) {
			s := native(t, rig.CLI)
			c.arrange(s)
			out := s.CLI(t, "doctor")
			assert.Zero(t, out.ExitCode, out.Stdout)
			assert.Regexp(t, "512 MiB, enforced by "+c.want, out.Stdout)
		})
	}
}
