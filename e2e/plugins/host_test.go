package plugins_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

type listed struct {
	Version, Path, Problem, Name string
	Languages                    []string
	Healthy                      bool
}

func list(t *testing.T, a *rig.Account) map[string]listed {
	plugins := map[string]listed{}
	for _, plugin := range rig.Decode[[]listed](t, succeed(t, a, "plugin", "list", "--json")) {
		plugins[plugin.Name] = plugin
	}
	return plugins
}

func TestListPermissionsAndPins(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		path := writeAwkPlugin(t, a, a.State+"/plugins")
		a.Write(t, a.State+"/plugins/sandbox-plugin-noisy", "#!/bin/sh\nprintf '\\033[2Jrubbish\\n'")
		plugins := list(t, a)
		assert.Equal(t, listed{Name: "awk", Version: "0.1", Languages: []string{"awk"}, Path: path, Healthy: true}, plugins["awk"])
		assert.Equal(t, []string{"javascript", "typescript"}, plugins["javascript"].Languages)
		assert.False(t, plugins["noisy"].Healthy)
		table := succeed(t, a, "plugin", "list")
		assert.Regexp(t, `(?m)^noisy .*sandbox-plugin-noisy did not start.*rubbish`, table)
		assert.NotContains(t, table, "\033")

		check := func() rig.Output { return a.CLI(t, "check", "-l", "awk", "-c", "BEGIN {}") }
		require.NoError(t, os.Chmod(a.State+"/plugins", 0o777))
		mend := strings.Split(check().Stderr, "`")
		require.Len(t, mend, 3)
		require.Zero(t, a.Exec(t, "", "sh", "-c", mend[1]).ExitCode)
		assert.Zero(t, check().ExitCode)

		content, err := os.ReadFile(path)
		require.NoError(t, err)
		a.Configure(t, fmt.Sprintf("[plugins.AWK]\nsha256 = '%X'", sha256.Sum256(content)))
		assert.Zero(t, check().ExitCode)
		a.Write(t, path, string(content)+"\n")
		assert.Contains(t, check().Stderr, "plugins.awk.sha256")
		a.Configure(t, "[plugins.awk]\nsha256 = 'abc'")
		assert.Contains(t, check().Stderr, "64 hexadecimal digits")
	})
}

func TestALaunchedBoxFindsAPlansOwnProgramOnItsPath(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary(), Frontend: rig.OverHTTP})
	writeAwkPlugin(t, s.Account, s.State+"/plugins", "wrapper")
	assert.Equal(t, "wrapper 2\n", s.Stdout(t, rig.Request{Language: "awk", Code: "BEGIN {}"}))
}

func TestPluginThatIgnoresStdinEndsWithAKilledHost(t *testing.T) {
	t.Parallel()
	a := newAccount(t, rig.Ordinary())
	path := writeAwkPlugin(t, a, a.State+"/plugins", "deaf")
	script, err := os.ReadFile(path)
	require.NoError(t, err)
	a.Write(t, path, strings.Replace(string(script), "exec", "echo $$ >"+a.Home+"/pid; exec", 1))
	server := a.Serve(t)
	server.Want(t, 200, "POST /api/check", rig.Request{Language: "awk", Code: "BEGIN {}"})
	written, err := os.ReadFile(a.Home + "/pid")
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(written)))
	require.NoError(t, err)
	commandLine := func() []byte {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return line
	}
	require.Contains(t, string(commandLine()), "deaf")

	require.NoError(t, server.Signal(syscall.SIGKILL))
	require.Error(t, server.Wait())
	rig.Vanishes(t, "the plugin", commandLine)
	assert.Empty(t, a.TemporaryFiles())
}
