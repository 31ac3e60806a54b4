package setup

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestModeShowsItsSource(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		assert.Equal(t, "permissive (from default)\n", succeeds(t, a, "mode"))
		assert.NoDirExists(t, a.State)
		conf := a.Write(t, a.Home+"/.stackmemory/tool-mode.conf", "STACKMEMORY_TOOL_MODE=code_only\n")
		assert.Equal(t, "code_only (from "+conf+")\n", succeeds(t, a, "mode"))
		assert.Equal(t, "restrictive (from "+a.State+"/config.toml)\n", succeeds(t, a, "mode", "Restrictive"))
		for _, variable := range []string{"STACKMEMORY_TOOL_MODE", "SANDBOX_MODE"} {
			a.Setenv(variable, "permissive")
			assert.Regexp(t, `^permissive .*\n.*now says code_only, but `+variable+` wins`, succeeds(t, a, "mode", "code_only"))
		}
		refused(t, a, "unknown mode", "mode", "strict")
		a.Configure(t, "[limits")
		refused(t, a, "line 1", "mode", "code_only")
	})
}

func TestModeKeepsTheFileAsItWasSaved(t *testing.T) {
	a := newAccount(t)
	utf8 := func(text string) string { return "\ufeff" + text }
	utf16 := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	const text = "# mine\r\nmode = \"permissive\" # for now\r\n\r\n[limits]\r\ncpus = 1\r\n"
	for _, save := range []func(string) string{utf8, utf16} {
		a.Configure(t, save(text))
		succeeds(t, a, "mode", "code_only")
		assert.Equal(t, save(strings.Replace(text, "permissive", "code_only", 1)), read(t, a.State+"/config.toml"))
	}
}

func TestModeNamesThePinsThatWin(t *testing.T) {
	a := newAccount(t)
	succeeds(t, a, "install", "claude-code", "--project", "--mode", "code_only")
	project := a.Work
	a.Work = a.Home
	assert.Contains(t, succeeds(t, a, "mode", "restrictive"), "stays in code_only, which is fixed in "+project+"/.mcp.json")

	a.Configure(t, "mode = 'permissive'\nlock_mode = true")
	assert.NotContains(t, succeeds(t, a, "mode"), "fixed")

	a.Configure(t, "")
	a.Work = project
	succeeds(t, a, "install", "claude-code", "--project")
	assert.JSONEq(t, `{"mode": "permissive", "source": "default", "pins": []}`, succeeds(t, a, "mode", "--json"))
}
