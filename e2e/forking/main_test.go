// Package forking tests the boxes that are forked from a booted Python, or from the guest's launcher.
package forking

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func overMCP(user rig.User) rig.Target {
	return rig.Target{Backend: "native", User: user, Frontend: rig.OverMCP}
}

// eachUser covers both a cgroup and the watchdog.
func eachUser(t *testing.T, test func(*testing.T, *rig.Sandbox)) {
	rig.Each(t, []rig.Target{overMCP(rig.Root), overMCP(rig.Ordinary())}, test)
}

// oneUser prefers root, whose forks have the most to do.
func oneUser(t *testing.T) *rig.Sandbox {
	t.Parallel()
	if os.Getuid() == 0 {
		return rig.NewSandbox(t, overMCP(rig.Root))
	}
	return rig.NewSandbox(t, overMCP(rig.Ordinary()))
}

// run returns what a Python request printed, and whether its box was forked.
func run(t *testing.T, s *rig.Sandbox, request rig.Request) (stdout string, forked bool) {
	t.Helper()
	request.Code = "print(" + rig.IsForked + ")\n" + request.Code
	first, stdout, _ := strings.Cut(s.Stdout(t, request), "\n")
	return stdout, first == "True"
}

// inFork returns what code printed in a forked box.
func inFork(t *testing.T, s *rig.Sandbox, code string) string {
	t.Helper()
	stdout, forked := run(t, s, rig.Python(code))
	require.True(t, forked, "the box was not forked")
	return stdout
}

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(text)
}

// installModules gives the account a Python that has these modules.
func installModules(t *testing.T, s *rig.Sandbox, modules map[string]string) {
	venv := s.Home + "/venv"
	made := s.Exec(t, "", "python3", "-m", "venv", "--without-pip", venv)
	require.Zero(t, made.ExitCode, made.Stderr)
	packages, _ := filepath.Glob(venv + "/lib/python*/site-packages")
	require.Len(t, packages, 1)
	for name, source := range modules {
		s.Write(t, packages[0]+"/"+name+".py", source)
	}
	s.Setenv("SANDBOX_PYTHON", venv+"/bin/python3")
}
