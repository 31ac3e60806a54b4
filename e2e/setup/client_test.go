package setup

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func denied(t *testing.T, a *rig.Account) []string {
	return decode[struct{ Permissions struct{ Deny []string } }](t, read(t, a.Home+settingsFile)).Permissions.Deny
}

// doctorLine gives the report's line on a subject. With no backend, doctor runs no programs.
func doctorLine(t *testing.T, a *rig.Account, subject string) string {
	return regexp.MustCompile(`(?m)^.{8}` + subject + ` .*`).FindString(a.CLI(t, "doctor", "--backend", "docker").Stdout)
}

func TestClaudeCodesVersionIsChecked(t *testing.T) {
	a := newAccount(t)
	a.FakeClaude(t, `echo '2.1.138 (Claude Code)'`)
	assert.Regexp(t, `^ +claude-code .*2\.1\.138`, doctorLine(t, a, "claude-code"), "without the hook, any release will do")
	for _, c := range []struct{ script, warning, doctor string }{
		{`echo '2.1.138 (Claude Code)'`, `is Claude Code 2\.1\.138, .* 2\.1\.139 or later: upgrade`, `^FAILED .*upgrade`},
		{`echo '2.1.99 (Claude Code)'`, `upgrade`, `^FAILED`},
		{`echo '2.1.139 (Claude Code)'`, `^$`, `^ok .*2\.1\.139`},
		{`echo '10.0.0-beta (Claude Code)'`, `^$`, `^ok`},
		{`echo nonsense`, `^$`, `^ +claude-code .*gave no version`},
	} {
		a.FakeClaude(t, `[ "$*" = --version ] && `+c.script)
		out := a.CLI(t, "install", "claude-code")
		assert.Zero(t, out.ExitCode)
		assert.Regexp(t, c.warning, out.Stderr, c.script)
		assert.Regexp(t, c.doctor, doctorLine(t, a, "claude-code"), c.script)
	}
}

func TestDoctorNoticesAHookThatIsOff(t *testing.T) {
	a := newAccount(t)
	succeeds(t, a, "install", "claude-code")
	assert.Regexp(t, `^ok`, doctorLine(t, a, "hook"))
	installed := read(t, a.Home+settingsFile)
	for text, want := range map[string]string{
		`{"disableAllHooks": true,` + installed[1:]: "disableAllHooks", "{}": "no longer has the hook", installed + ",": "not valid JSON",
	} {
		a.Write(t, a.Home+settingsFile, text)
		assert.Regexp(t, `^FAILED .*`+want, doctorLine(t, a, "hook"))
	}
}

func TestRestrictiveModeGetsGrepAndGlob(t *testing.T) {
	a := newAccount(t)
	for _, original := range []string{`{"a": 1}`, `{"permissions": {"deny": [ ]}}`, `{"permissions": {"deny": ["WebFetch"]}}`, `{"permissions": {"deny": ["Bash"]}}`} {
		a.Write(t, a.Home+settingsFile, original)
		theirs := denied(t, a)
		succeeds(t, a, "install", "claude-code", "--mode", "restrictive")
		assert.Contains(t, denied(t, a), "Bash")
		succeeds(t, a, "install", "claude-code", "--mode", "permissive")
		assert.Equal(t, theirs, denied(t, a))
		succeeds(t, a, "install", "claude-code", "--mode", "restrictive", "--allow-run-code")
		succeeds(t, a, "uninstall", "claude-code")
		assert.Equal(t, original, read(t, a.Home+settingsFile))
	}
}

func TestModeSaysWhenTheBashRuleIsOutOfStep(t *testing.T) {
	a := newAccount(t)
	succeeds(t, a, "install", "claude-code")
	assert.Contains(t, succeeds(t, a, "mode", "restrictive"), "run `sandbox install claude-code` to give it Grep and Glob")
	succeeds(t, a, "install", "claude-code")
	assert.Equal(t, []string{"Bash"}, denied(t, a))
	assert.NotContains(t, succeeds(t, a, "mode"), "install")
	assert.Contains(t, succeeds(t, a, "mode", "permissive"), "still denies Bash")

	a.Configure(t, "mode = 'restrictive'\n[policy]\nalways_allow = ['Bash']")
	succeeds(t, a, "install", "claude-code")
	assert.Empty(t, denied(t, a))
}

// An old client gives the command to a shell, and would run the tool if the shell split the path.
func TestHookWithAPathThatNeedsQuoting(t *testing.T) {
	a := newAccount(t)
	link := a.Work + "/it's my $dir/sandbox"
	a.Write(t, a.Work+"/it's my $dir/kept", "")
	require.NoError(t, os.Symlink(a.Bin+"/sandbox", link))
	for range 2 {
		require.Zero(t, a.Exec(t, "", link, "install", "claude-code", "--mode", "code_only").ExitCode)
	}
	groups := load(t, a.Home+settingsFile).Hooks.PreToolUse
	require.Len(t, groups, 1)
	require.Empty(t, groups[0].Hooks[0].Args)
	answer := rig.ReadHookAnswer(t, a.Exec(t, rig.Payload(t, "s", "Bash", map[string]any{}), "sh", "-c", groups[0].Hooks[0].Command))
	assert.Contains(t, answer.Reason, "Bash is denied in code_only")
	assert.Contains(t, succeeds(t, a, "mode"), "fixed in "+a.Home+settingsFile)
	succeeds(t, a, "uninstall", "claude-code")
	assert.NoFileExists(t, a.Home+settingsFile)
}

func TestModeDoesNotReplaceAConfigThatMoved(t *testing.T) {
	a := newAccount(t)
	a.Configure(t, "")
	require.NoError(t, os.Remove(a.State+"/config.toml"))
	require.NoError(t, os.Symlink(a.Home+"/moved.toml", a.State+"/config.toml"))
	refused(t, a, "config.toml", "mode", "permissive")
}
