package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const (
	settingsFile = "/.claude/settings.json"
	serversFile  = "/.claude.json"
	desktopFile  = "/.config/Claude/claude_desktop_config.json"
	rule         = "mcp__sandbox__run_code"
)

type entry struct {
	Command, OnFailure string
	Args               []string
	Env                map[string]string
}

func (e entry) argv() []string { return append([]string{e.Command}, e.Args...) }

type clientFile struct {
	MCPServers map[string]entry
	Hooks      struct {
		PreToolUse []struct {
			Matcher string
			Hooks   []entry
		}
	}
	Permissions struct{ Allow []string }
}

func load(t *testing.T, path string) clientFile { return decode[clientFile](t, read(t, path)) }

func TestInstallClaudeCode(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		assert.Contains(t, succeeds(t, a, "install", "claude-code", "--dry-run"), "Would create "+a.Home+settingsFile)
		assert.Empty(t, tree(t, a))

		args := []string{"install", "claude-code", "--mode", "Code-Only", "--home", "my state"}
		assert.Contains(t, succeeds(t, a, args...), rule)
		pinned := []string{"--home", a.Work + "/my state", "--mode", "code_only"}
		settings := load(t, a.Home+settingsFile)
		group := settings.Hooks.PreToolUse[0]
		assert.Equal(t, "*", group.Matcher)
		assert.Equal(t, []entry{{Command: a.Bin + "/sandbox", OnFailure: "block", Args: append([]string{"hook"}, pinned...)}}, group.Hooks)
		assert.Equal(t, append([]string{a.Bin + "/sandbox", "mcp"}, pinned...), load(t, a.Home+serversFile).MCPServers["sandbox"].argv())
		assert.Empty(t, settings.Permissions.Allow)
		answer := a.Exec(t, `{"hook_event_name":"PreToolUse","tool_name":"Read","tool_input":{}}`, group.Hooks[0].argv()...)
		assert.Contains(t, answer.Stdout, `"deny"`, answer.Stderr)

		before := tree(t, a)
		assert.Contains(t, succeeds(t, a, args...), "No change")
		succeeds(t, a, "uninstall", "claude-code", "--dry-run", "--home", "my state")
		assert.Equal(t, before, tree(t, a))

		succeeds(t, a, "uninstall", "claude-code", "--home", "my state")
		assert.NoFileExists(t, a.Home+settingsFile)
		assert.NoFileExists(t, a.Home+serversFile)
	})
}

func TestReinstallReplacesOnlyOurEntries(t *testing.T) {
	a := newAccount(t)
	a.Write(t, a.Home+settingsFile, `{"permissions":{"allow":["`+rule+`"]},"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[
		{"type":"command","command":"/old/sandbox","args":["hook"]},{"type":"command","command":"/bin/guard","args":["hook"]}]}]}}`)
	a.Write(t, a.Home+serversFile, `{"mcpServers":{"sandbox":{"command":"/old/sandbox","args":["mcp"],"env":{"TOKEN":"t"}}}}`)
	succeeds(t, a, "install", "claude-code", "--mode", "restrictive", "--allow-run-code")

	link := a.Work + "/sb"
	require.NoError(t, os.Symlink(a.Bin+"/sandbox", link))
	assert.Contains(t, a.Exec(t, "", "./sb", "install", "claude-code").Stdout, "was fixed to restrictive")
	groups := load(t, a.Home+settingsFile).Hooks.PreToolUse
	require.Len(t, groups, 2)
	assert.Equal(t, []entry{{Command: "/bin/guard", Args: []string{"hook"}}}, groups[0].Hooks)
	assert.Equal(t, []entry{{Command: link, OnFailure: "block", Args: []string{"hook", "--home", a.State}}}, groups[1].Hooks)
	server := load(t, a.Home+serversFile).MCPServers["sandbox"]
	assert.Equal(t, []string{link, "t"}, []string{server.Command, server.Env["TOKEN"]})

	succeeds(t, a, "uninstall", "claude-code")
	left := load(t, a.Home+settingsFile)
	assert.Equal(t, groups[:1], left.Hooks.PreToolUse)
	assert.Equal(t, []string{rule}, left.Permissions.Allow, "the rule was the user's own")
}

func TestUninstallRestoresEveryByte(t *testing.T) {
	a := newAccount(t)
	const full = `{
    "z": 1.50e+3, "big": 12345678901234567890,
    "a": "\u00e9 <&>",
    "hooks": {
        "Stop": [],
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "guard"}]}
        ]
    },
    "permissions": {"allow": ["Read"]},
    "mcpServers": {
        "other": {"command": "x"}
    }
}
`
	windows := "\ufeff" + strings.ReplaceAll(full, "\n", "\r\n")
	for _, original := range []string{
		full, windows, "{ }", `{"b":1,"a":2}`,
		"{\n\t\"mcpServers\": {},\n\t\"hooks\": {\"PreToolUse\": [ ]},\n\t\"permissions\": {\n\t}\n}",
	} {
		paths := []string{a.Write(t, a.Home+settingsFile, original), a.Write(t, a.Home+serversFile, original)}
		succeeds(t, a, "install", "claude-code", "--allow-run-code")
		assert.Contains(t, load(t, paths[0]).Permissions.Allow, rule)
		assert.Contains(t, load(t, paths[1]).MCPServers, "sandbox")
		for _, path := range paths {
			assert.Equal(t, original, read(t, path+".sandbox-backup"))
			if text := read(t, path); original == windows {
				assert.Equal(t, strings.Count(text, "\n"), strings.Count(text, "\r\n"))
			}
		}
		succeeds(t, a, "install", "claude-code", "--mode", "code_only")
		succeeds(t, a, "uninstall", "claude-code")
		for _, path := range paths {
			assert.Equal(t, original, read(t, path))
		}
	}
}

func TestLinksAndFileModesStay(t *testing.T) {
	a := newAccount(t)
	kept := a.Write(t, a.Home+"/dotfiles/claude.json", "{}")
	require.NoError(t, os.Chmod(kept, 0o640))
	require.NoError(t, os.Symlink("dotfiles/claude.json", a.Home+serversFile))
	succeeds(t, a, "install", "claude-code")
	assert.Contains(t, load(t, kept).MCPServers, "sandbox")
	for path, want := range map[string]os.FileMode{kept: 0o640, a.Home + serversFile: os.ModeSymlink | 0o777, a.Home + settingsFile: 0o600} {
		info, err := os.Lstat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode(), path)
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	a := newAccount(t)
	for _, c := range []struct{ file, text, pattern string }{
		{settingsFile, "{\n\"a\": 1,\n}", "settings.json: line 3"},
		{settingsFile, "// note\n{}", "line 1"},
		{settingsFile, "[]", "not a JSON object"},
		{settingsFile, `{"hooks": {"PreToolUse": {}}}`, "hooks.PreToolUse"},
		{settingsFile, `{"permissions": null}`, "permissions"},
		{serversFile, `{"mcpServers": {"sandbox": {"command": "npx", "args": ["mcp"]}}}`, "another MCP server named sandbox"},
		{"/.sandbox/config.toml", "shares = 1", "config.toml, line 1"},
	} {
		path := a.Write(t, a.Home+c.file, c.text)
		refused(t, a, c.pattern, "install", "claude-code", "--share", a.Work)
		require.NoError(t, os.Remove(path))
	}
	refused(t, a, "name a client", "install", "cursor")
	refused(t, a, "unexpected argument", "install", "claude-code", "now", "--dry-run")
	refused(t, a, "unknown mode", "install", "claude-code", "--mode", "strict")
	refused(t, a, "name a folder", "install", "claude-desktop", "--share", "absent")

	require.NoError(t, os.Chmod(filepath.Dir(a.Home+settingsFile), 0o500))
	assert.Contains(t, a.CLI(t, "install", "claude-code").Stderr, "nothing was changed")
	assert.NoFileExists(t, a.Home+serversFile)
}

func TestOtherPlacesForClaudeCode(t *testing.T) {
	a := newAccount(t)
	succeeds(t, a, "install", "claude-code", "--project")
	assert.Len(t, load(t, a.Work+"/.claude/settings.local.json").Hooks.PreToolUse, 1)
	assert.Contains(t, load(t, a.Work+"/.mcp.json").MCPServers, "sandbox")
	succeeds(t, a, "uninstall", "claude-code", "--project")
	assert.NoFileExists(t, a.Work+"/.mcp.json")

	a.Setenv("CLAUDE_CONFIG_DIR", a.Home+"/moved")
	succeeds(t, a, "install", "claude-code")
	assert.Len(t, load(t, a.Home+"/moved/settings.json").Hooks.PreToolUse, 1)
	assert.Contains(t, load(t, a.Home+"/moved/.claude.json").MCPServers, "sandbox")
	assert.NoFileExists(t, a.Home+serversFile)
}

func TestRuleIsOfferedAtATerminal(t *testing.T) {
	a := newAccount(t)
	_, err := exec.LookPath("script")
	rig.Need(t, err == nil, "script from util-linux, for a terminal")
	for _, answer := range []string{"\n", "Y\n"} {
		out := a.Exec(t, answer, "script", "-qec", a.Bin+"/sandbox install claude-code", "/dev/null")
		assert.Contains(t, out.Stdout, "[y/N]")
		assert.Equal(t, answer == "Y\n", slices.Contains(load(t, a.Home+settingsFile).Permissions.Allow, rule))
	}
}

func TestDesktopFindsToolchainsWithNoPath(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		a.NeedNative(t)
		a.Write(t, a.Work+"/my, data/a.txt", "shared")
		succeeds(t, a, "install", "claude-desktop", "--share", "my, data")
		assert.Equal(t, `shares = ["`+a.Work+`/my, data"]`+"\n", read(t, a.State+"/config.toml"))

		server := load(t, a.Home+desktopFile).MCPServers["sandbox"]
		cmd := a.Program(t.Context(), server.argv()...)
		cmd.Dir, cmd.Env = "/", []string{"PATH=" + a.Tmp, "TMPDIR=" + a.Tmp}
		for name, value := range server.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		client := mcp.NewClient(&mcp.Implementation{Name: "desktop"}, nil)
		session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd, TerminateDuration: rig.Patience}, nil)
		require.NoError(t, err)
		defer session.Close()
		for _, request := range []rig.Request{rig.Python("print(1)"), rig.Bash("echo 1"), {Language: "js", Code: "console.log(1)"}} {
			result, err := rig.MCP{ClientSession: session}.Run(t.Context(), request)
			require.NoError(t, err)
			assert.Equal(t, "1\n", result.Stdout)
		}

		a.Configure(t, "[languages.bash]\nexecutable = '/bin/bash'")
		succeeds(t, a, "install", "claude-desktop")
		assert.NotContains(t, load(t, a.Home+desktopFile).MCPServers["sandbox"].Env, "SANDBOX_BASH", "it would win over config")
	})
}
