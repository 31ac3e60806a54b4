package setup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestInstallRunsCodeThroughDesktopsEntry(t *testing.T) {
	a := newAccount(t)
	a.UseDocker(t)
	a.Setenv("HTTPS_PROXY", "http://me:password@127.0.0.1:1")
	a.Setenv("NO_PROXY", "index.invalid")
	out := succeeds(t, a, "install", "claude-desktop")
	assert.Contains(t, out, "the server ran python on the docker backend")
	assert.Contains(t, out, "HTTPS_PROXY has a password")
	assert.Equal(t, map[string]string{"DOCKER_HOST": rig.Engine(t), "SANDBOX_BACKEND": "docker", "NO_PROXY": "index.invalid"},
		load(t, a.Home+desktopFile).MCPServers["sandbox"].Env)
	assert.Regexp(t, `"frontend":"mcp","caller":"sandbox install"`, read(t, a.State+"/audit.jsonl"))

	a.Setenv("DOCKER_HOST", "unix://"+a.Dir+"/stopped")
	stopped := a.CLI(t, "install", "claude-desktop")
	assert.Equal(t, 125, stopped.ExitCode)
	assert.Regexp(t, "is in Claude Desktop's settings, but can't run code yet: .*/stopped.*start it", stopped.Stderr)
	assert.NotRegexp(t, "No code can run|Done|Quit", stopped.Stdout)
	assert.Contains(t, a.CLI(t, "install", "claude-desktop", "--backend", "docker").Stderr, "again without --backend")
	assert.Contains(t, succeeds(t, a, "install", "claude-desktop", "--settings-only"), "No code can run yet")
}

func TestInstallAndUninstallEndWithWhatToDo(t *testing.T) {
	a := newAccount(t)
	a.NeedNative(t)
	a.Setenv("SANDBOX_BACKEND", "native")
	const restart = ` Quit Claude Desktop and start it again for this to take effect\.`
	assert.NotContains(t, succeeds(t, a, "install", "claude-desktop", "--dry-run"), "Done")
	for _, step := range [][2]string{
		{"install", `Done: sandbox is in Claude Desktop's settings\.` + restart},
		{"install", `Done: sandbox is in Claude Desktop's settings\.`},
		{"uninstall", `which sandbox had made and which held nothing else\nDone: sandbox is not in Claude Desktop's settings\.` + restart},
		{"uninstall", `Done: sandbox is not in Claude Desktop's settings\.`},
	} {
		assert.Regexp(t, step[1]+`\n$`, succeeds(t, a, step[0], "claude-desktop"))
	}
}

func TestInstallFindsWhatFailsOnlyInDesktop(t *testing.T) {
	a := newAccount(t)
	a.NeedNative(t)
	a.Setenv("SANDBOX_BACKEND", "native")
	// Like a toolchain that needs a variable of the shell's.
	a.Setenv("FROM_THE_SHELL", "1")
	a.Setenv("SANDBOX_PYTHON", a.Write(t, a.Home+"/python", "#!/bin/sh\n[ $FROM_THE_SHELL ] || { echo no variable >&2; exit 1; }\nexec /usr/bin/python3 \"$@\""))
	assert.Contains(t, succeeds(t, a, "install", "claude-desktop"), "ran python", "the entry has the real program")

	a.Write(t, a.Home+desktopFile, `{"mcpServers": {"sandbox": {"command": "sandbox", "args": ["mcp"], "env": {"SANDBOX_MODE": "nonsense"}}}}`)
	out := a.CLI(t, "install", "claude-desktop")
	assert.Equal(t, 125, out.ExitCode)
	assert.Regexp(t, "can't run code yet: .*nonsense", out.Stderr)
}

func TestInstallLeavesNoApproval(t *testing.T) {
	a := newAccount(t)
	a.NeedNative(t)
	a.Configure(t, "backend = 'native'\napproval = 'always'")
	require.Contains(t, succeeds(t, a, "install", "claude-desktop"), "ran no code, because your policy")
	assert.Empty(t, decode[[]any](t, succeeds(t, a, "approvals", "--json")))
}
