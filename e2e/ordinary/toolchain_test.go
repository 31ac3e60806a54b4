package ordinary

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestLibraries(t *testing.T) {
	const python = "/usr/bin/python3"
	findAll := "import importlib.util as u; exit(not all(map(u.find_spec, ['numpy', 'pandas', 'matplotlib'])))"
	rig.Need(t, exec.Command(python, "-c", findAll).Run() == nil, "numpy, pandas and matplotlib for "+python)
	quiet := func(t *testing.T, r rig.Result) { assert.Empty(t, r.Stderr) }
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		s.Setenv("SANDBOX_PYTHON", python)
		s.RunCases(t, []rig.Case{
			{Name: "pandas", Request: rig.Python("import pandas; print(pandas.DataFrame({'a': [1, 2]}).a.sum())"), Stdout: "3\n", Check: quiet},
			{
				// BLAS starts a thread for each CPU that it sees, which on a large host would pass the process limit.
				Name: "numpy sees no more CPUs than the limit", Stdout: "300.0 True\n", Check: quiet, Except: rig.ProcFS,
				Request: rig.Python("import numpy, os; a = numpy.ones((300, 300)); print((a @ a)[0, 0], len(os.listdir('/proc/self/task')) <= 2)"),
			},
			{
				Name: "matplotlib", Stdout: "b'PNG'\n", Check: quiet,
				Request: rig.Python(`import matplotlib.pyplot as plt
plt.plot([1, 2]); plt.title("t"); plt.savefig("plot.png")
print(open("plot.png", "rb").read(4)[1:])`),
			},
		})
	})
}

// Whatever python3 is for the person who runs the tests, such as a pyenv shim in a private home, is what a box gets.
func TestTheCallersOwnPython(t *testing.T) {
	t.Parallel()
	user := rig.Ordinary()
	if os.Getuid() == 0 {
		user = rig.Root
	}
	a := rig.NewAccount(t, user)
	a.NeedNative(t)
	a.Setenv("PATH", os.Getenv("PATH"))
	const code = "import sqlite3, ssl, sys; print(sys.version)"
	bare := a.Exec(t, "", "python3", "-c", code)
	require.Zero(t, bare.ExitCode, bare.Stderr)
	assert.Equal(t, bare, a.CLI(t, "run", "-l", "python", "-c", code))
}

func TestShimForAVirtualEnvironmentInAPrivateHome(t *testing.T) {
	onHost := slices.DeleteFunc(rig.Targets(), func(target rig.Target) bool { return target.Backend == "docker" })
	rig.Each(t, onHost, func(t *testing.T, s *rig.Sandbox) {
		venv := s.Home + "/my project/.venv"
		made := s.Exec(t, "", "python3", "-m", "venv", "--without-pip", venv)
		require.Zero(t, made.ExitCode, made)
		site := strings.TrimSpace(s.Exec(t, "", venv+"/bin/python", "-c", "import site; print(site.getsitepackages()[0])").Stdout)
		s.Write(t, site+"/installed.py", "N = 7")
		require.NoError(t, os.Chmod(site, 0o777))
		secret := s.Write(t, s.Home+"/my project/.env", "secret")
		s.Write(t, s.Home+"/shims/python3", fmt.Sprintf("#!/bin/sh\nexec '%s/bin/python' \"$@\"\n", venv))
		s.Setenv("PATH", s.Home+"/shims:/usr/bin:/bin")
		require.NoError(t, os.Chmod(s.Home, 0o700))

		s.RunCases(t, []rig.Case{
			{Name: "its packages are there", Request: rig.Python("import installed; print(installed.N)"), Stdout: "7\n"},
			{Name: "its neighbours are not", Request: rig.Python(fmt.Sprintf("import os; print(os.path.exists(%q))", secret)), Stdout: "False\n", Except: rig.HostNames},
			{Name: "it is read-only", Request: rig.Python(fmt.Sprintf("open(%q, 'w')", site+"/planted.py")), Status: "error"},
		})
		assert.NoFileExists(t, site+"/planted.py")
	})
}

func TestNoUserNamespaces(t *testing.T) {
	rig.Each(t, rig.NativeTargets(), func(t *testing.T, s *rig.Sandbox) {
		s.ForbidUserNamespaces(t)
		// A server must start all the same, and say why on every call.
		for range 2 {
			refusal := s.Refusal(t, rig.Bash("echo hi"))
			assert.Contains(t, refusal, "user namespaces")
			assert.Regexp(t, "sysctl|max_user_namespaces|doctor", refusal, "no fix")
		}
	})
}

func TestAutoTakesTheNextBackend(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "landlock", User: rig.Ordinary()})
	s.ForbidUserNamespaces(t)
	ran := s.Home + "/ran"
	run := func(backend string) rig.Output {
		return s.CLI(t, "run", "--json", "--backend", backend, "-l", "bash", "-c", "echo hi; echo hi >"+ran+"; true")
	}

	out := run("auto")
	assert.Regexp(t, `"backend": ?"landlock"`, out.Stdout)
	assert.Regexp(t, `^sandbox: using the weaker landlock backend, because .*user namespaces.*\n$`, out.Stderr)
	assert.Empty(t, run("landlock").Stderr, "a notice for what was asked for")

	s.UseDocker(t)
	out = run("auto")
	assert.Regexp(t, `"backend": ?"docker"`, out.Stdout)
	assert.Empty(t, out.Stderr)
	assert.NoFileExists(t, ran, "code ran unconfined")
}
