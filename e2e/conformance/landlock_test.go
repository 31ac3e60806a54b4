package conformance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestTheManualListsLandlocksExceptions(t *testing.T) {
	manual, err := os.ReadFile(rig.Checkout("docs", "backends.md"))
	require.NoError(t, err)
	for _, exception := range rig.Exceptions {
		assert.Contains(t, strings.ReplaceAll(string(manual), "`", ""), "\n| "+exception.Topic+" |")
	}
}

func TestWhatOnlyNamespacesGive(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		s.RunCases(t, []rig.Case{
			{Name: "a /tmp", Request: rig.Bash("echo x >/tmp/f; cat /tmp/f"), Stdout: "x\n", Except: rig.TemporaryFolders},
			{Name: "a /dev/shm that runs programs", Request: rig.Bash("cp /bin/echo /dev/shm/f; /dev/shm/f x"), Stdout: "x\n", Except: rig.TemporaryFolders},
			{Name: "a /proc", Request: rig.Bash("cat /proc/self/comm"), Stdout: "cat\n", Except: rig.ProcFS},
			{Name: "localhost", Request: rig.Python(`import socket; print(socket.gethostbyname("localhost"))`), Stdout: "127.0.0.1\n", Except: rig.Sockets},
			{Name: "a new session", Request: rig.Bash("setsid echo x"), Stdout: "x\n", Except: rig.Sessions},
			{
				Name: "no sight of the host's files", Stdout: "False\n", Except: rig.HostNames,
				Request: rig.Python(fmt.Sprintf("import os; print(os.path.exists(%q))", s.Write(t, s.Home+"/canary", ""))),
			},
		})
	})
}

// Without namespaces these calls would reach the user's own files, which Landlock does not guard against them.
func TestLandlockLeavesTheHostsFilesAsTheyAre(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "landlock", User: rig.Ordinary(), Frontend: rig.CLI})
	canary := s.Write(t, s.Home+"/canary", "secret")
	before, err := os.Stat(canary)
	require.NoError(t, err)
	change := fmt.Sprintf("chmod 600 %[1]s; touch -c -d 2001-01-01 %[1]s; truncate -s 1 %[1]s; true", canary)
	state := func() string {
		info, err := os.Stat(canary)
		require.NoError(t, err)
		return fmt.Sprint(info.Mode(), info.ModTime(), info.Size())
	}
	s.Stdout(t, rig.Bash(change))
	assert.Equal(t, fmt.Sprint(before.Mode(), before.ModTime(), before.Size()), state())
	s.Exec(t, change, "bash")
	assert.Regexp(t, `^-rw------- .* 1$`, state(), "without a box")
}

func TestLandlockAsRoot(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "landlock", User: rig.Root, Frontend: rig.CLI})
	s.Configure(t, "[limits]\nmemory = '64MiB'\nprocesses = 16")
	s.RunCases(t, []rig.Case{
		{Name: "code is not root", Request: rig.Bash("id -u; id -G; echo x >~/f >$TMPDIR/f"), Stdout: "65534\n65534\n"},
		{Name: "host files", Request: rig.Python(attempt(fmt.Sprintf("ok = read(%q)", s.Write(t, s.Home+"/canary", "secret")))), Stdout: "refused\n"},
		{Name: "memory", Request: rig.Python("import time; held = b'x' * 2**28; time.sleep(10)"), Status: "out_of_memory"},
		{Name: "processes", Request: rig.Python(fmt.Sprintf(forks, 100) + "time.sleep(10)"), Status: "error", Message: "processes"},
	})
}

func TestLandlockAsRootHasItsLayers(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "landlock", User: rig.Root, Frontend: rig.CLI})
	s.NeedPython(t, "numpy")
	request := rig.Python("import numpy; print(numpy.ones(3).sum())")
	request.Packages = []string{"numpy"}
	assert.Equal(t, "3.0\n", s.Stdout(t, request))
}
