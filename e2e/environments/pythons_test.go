package environments

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// onlyPython spares doctor the other languages.
func onlyPython(s *rig.Sandbox) {
	for _, variable := range []string{"NODE", "RUST", "CC", "CXX"} {
		s.Setenv("SANDBOX_"+variable, s.Dir+"/absent")
	}
}

func useUV(t *testing.T, s *rig.Sandbox, base string) {
	made := s.Exec(t, "", s.CopyNewest(t, "node")+"/uv", "venv", "--offline", "--no-cache", "--python", base, s.Home+"/.venv")
	require.Zero(t, made.ExitCode, made)
	s.Setenv("SANDBOX_PYTHON", s.Home+"/.venv/bin/python")
	require.Contains(t, s.Exec(t, "", s.Home+"/.venv/bin/python", "-m", "pip").Stderr, "No module named pip")
}

func TestAVirtualEnvironmentFromUVBorrowsPip(t *testing.T) {
	t.Parallel()
	for name, base := range map[string]func(*testing.T, *rig.Sandbox) string{
		"the system's Python": func(*testing.T, *rig.Sandbox) string { return "/usr/bin/python3" },
		"the newest Python":   func(t *testing.T, s *rig.Sandbox) string { return s.CopyNewest(t, "python") + "/python3" },
	} {
		t.Run(name, func(t *testing.T) {
			s, r := native(t, "cli"), newRegistry(t)
			needInstallers(t, s)
			useUV(t, s, base(t, s))
			// Without any pip, these settings would not be read. With them, nothing asks the public index.
			s.Write(t, s.Home+"/.config/pip/pip.conf", fmt.Sprintf("[global]\nindex-url = %s/simple\n", r.URL))
			s.Setenv("UV_DEFAULT_INDEX", r.other.URL)
			// The base has six, and the environment must not take that for its own.
			r.addWheel(t, "user", "import six", "six")
			assert.Equal(t, "newer\n", stdout(t, s, needing(rig.Python("import user; print(user.six.__version__)"), "user")))
			assert.Empty(t, r.other.requests(""))
		})
	}
}

func TestDoctorSaysWhetherPackagesCanBeInstalled(t *testing.T) {
	s, r := native(t, "cli"), newRegistry(t)
	s.Configure(t, r.config())
	onlyPython(s)
	bin := s.CopyNewest(t, "python")
	useUV(t, s, bin+"/python3")
	out := s.CLI(t, "doctor")
	assert.Regexp(t, `ok +python`, out.Stdout)
	assert.NotContains(t, out.Stdout, "packages")

	removed := []string{"-r", s.Dir + "/node/lib/node_modules", s.Dir + "/node/bin/npm"}
	for _, pattern := range []string{"ensurepip", "site-packages/pip"} {
		found, _ := filepath.Glob(s.Dir + "/python/lib/python3.??/" + pattern)
		removed = append(removed, found...)
	}
	require.NoError(t, exec.CommandContext(t.Context(), "rm", removed...).Run())
	s.Setenv("SANDBOX_NODE", s.Dir+"/node/bin/node")
	out = s.CLI(t, "doctor")
	assert.Regexp(t, `missing +packages +none can be installed for python, because .* has no pip.*uv pip install pip`, out.Stdout)
	assert.Regexp(t, `missing +packages +none can be installed for javascript, because .* has no npm`, out.Stdout)
	assert.Zero(t, out.ExitCode, out)
	assert.Contains(t, refusal(t, s, needing(greetInPython, "greeter")), "has no pip")
}

func TestWhatPipInstalledForTheUser(t *testing.T) {
	rig.Each(t, on("native", "landlock"), func(t *testing.T, s *rig.Sandbox) {
		needInstallers(t, s)
		r := newRegistry(t)
		s.Configure(t, r.config())
		s.Setenv("SANDBOX_PYTHON", "/usr/bin/python3")
		importHelper := rig.Python("import helper; print(helper.name)")
		assert.Contains(t, s.Run(t, importHelper).Stderr, "ModuleNotFoundError")

		installed := s.Exec(t, "", "/usr/bin/python3", "-m", "pip", "install", "--user", "--break-system-packages", "--disable-pip-version-check", "--index-url", r.URL+"/simple", "helper")
		require.Zero(t, installed.ExitCode, installed)
		site := strings.TrimSpace(s.Exec(t, "", "/usr/bin/python3", "-m", "site", "--user-site").Stdout)
		canaries := []string{s.Write(t, s.Home+"/.local/share/canary", secret), s.Write(t, s.Home+"/.local/lib/canary", secret)}
		fetched := len(r.requests(""))

		assert.Equal(t, "world\n", stdout(t, s, needing(importHelper, "helper")))
		assert.Len(t, r.requests(""), fetched)
		assert.Equal(t, "world\n", stdout(t, s, rig.Bash("python3 -c '"+importHelper.Code+"'; cat "+strings.Join(canaries, " ")+"; touch "+site+"/planted; true")))
		assert.NoFileExists(t, site+"/planted")
		// The server has had a box ready, and a parent to fork more from, since before the install.
		s.Run(t, importHelper)
		assert.Equal(t, "world\n", stdout(t, s, importHelper))

		s.Setenv("PYTHONNOUSERSITE", "1")
		assert.Contains(t, s.CLI(t, "run", "-l", "python", "-c", importHelper.Code).Stderr, "ModuleNotFoundError")
	})
}
