package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/config"
)

func TestBrokenLinkAnywhereInThePathIsAnError(t *testing.T) {
	for _, name := range []string{configFile, ".sandbox", stackMemoryFile, ".stackmemory"} {
		home := newUser(t)
		link := filepath.Join(home, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(link), 0o700))
		require.NoError(t, os.Symlink(filepath.Join(home, "moved"), link))
		_, err := open(t, config.Overrides{}).Load()
		assert.ErrorContains(t, err, link+" is a link to something that does not exist")
	}
}

// date sets a file's time, so that no test depends on how long it takes.
func date(t *testing.T, path string, fromNow time.Duration) {
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(fromNow)))
}

func TestHalfSavedFileLoosensNothing(t *testing.T) {
	const start = "# Mine.\n"
	whole := start + "shares = ['/a']\napproval = 'always'\n" + everyKey
	for name, damage := range map[string]func(path string) error{
		"empty":     func(path string) error { return os.Truncate(path, 0) },
		"cut short": func(path string) error { return os.Truncate(path, int64(len(start))) },
		"missing":   os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, newUser(t), configFile, whole)
			source := open(t, config.Overrides{Mode: "permissive"})
			before, err := source.Load()
			require.NoError(t, err)

			require.NoError(t, damage(path))
			dated := map[bool]string{true: filepath.Dir(path), false: path}[name == "missing"]
			date(t, dated, time.Hour)
			during, err := source.Load()
			require.NoError(t, err)
			assert.Equal(t, core.CodeOnly, during.Settings.Mode)
			assert.Equal(t, before.Settings.Rules, during.Settings.Rules)
			assert.Equal(t, before.Plugins, during.Plugins)
			assert.Equal(t, before.Audit, during.Audit)
			assert.Empty(t, during.Settings.Shares, "a grant ends at once")

			date(t, dated, -time.Hour)
			after, err := source.Load()
			require.NoError(t, err)
			assert.Equal(t, core.Permissive, after.Settings.Mode, "a file that stays so is meant")
			assert.Zero(t, after.Settings.Rules)
		})
	}
}

func TestModeFilesFollowWholeChangesOnly(t *testing.T) {
	for name, key := range map[string]string{configFile: "mode", stackMemoryFile: "STACKMEMORY_TOOL_MODE"} {
		home := newUser(t)
		source := open(t, config.Overrides{})
		for _, step := range []struct {
			text string
			want core.Mode
		}{{key + "='code_only'", core.CodeOnly}, {"", core.CodeOnly}, {key + "='permissive'", core.Permissive}, {key + "='restrictive'", core.Restrictive}} {
			date(t, save(t, home, name, step.text), time.Hour)
			settings, err := source.Settings()
			require.NoError(t, err)
			assert.Equal(t, step.want, settings.Mode, "%s: %q", name, step.text)
		}
	}
}

func TestCRLineEnds(t *testing.T) {
	home := newUser(t)
	save(t, home, stackMemoryFile, "# Mine.\rSTACKMEMORY_TOOL_MODE=code_only\r\n")
	assert.Equal(t, core.CodeOnly, load(t, config.Overrides{}).Settings.Mode)
	save(t, home, configFile, "# Mine.\r[policy]\rallow_uninspected = ['Perl']\r")
	assert.Equal(t, []string{"perl"}, load(t, config.Overrides{}).Settings.Rules.AllowUninspected)

	const text = "# Mine.\rbackend = 'native'\r[limits]\rcpus = 1\r"
	edited, err := config.Draft{Text: []byte(text), LineEnd: "\n"}.WithMode(core.CodeOnly)
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(text, "[", "mode = \"code_only\"\r[", 1), string(edited))
}
