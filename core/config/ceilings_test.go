package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/internal/hostmem"
)

func settingsOf(t *testing.T, text string, singleUser bool) (core.Settings, error) {
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte(text), 0o600))
	source, err := Open(Overrides{Home: home, SingleUser: singleUser})
	require.NoError(t, err)
	return source.Settings()
}

func TestAnUpgradeRaisesNoCeilingThatTheUserOrAServerHad(t *testing.T) {
	const mib = core.MiB
	half := core.Size(hostmem.Total()/2) / mib * mib
	for _, c := range []struct {
		limits                     string
		singleUser                 bool
		memory, maxMemory, maxDisk core.Size
	}{
		{"", true, 512 * mib, half, half},
		{"", false, 512 * mib, 512 * mib, 256 * mib},
		{"memory = '512MiB'\ndisk = '8MiB'", true, 512 * mib, 512 * mib, 8 * mib},
		{"memory = '64MiB'\nmax_memory = '1GiB'\nmax_disk = '2GiB'", false, 64 * mib, 1024 * mib, 2048 * mib},
		{"max_memory = '128MiB'", true, 128 * mib, 128 * mib, half},
	} {
		settings, err := settingsOf(t, "[limits]\n"+c.limits, c.singleUser)
		require.NoError(t, err)
		assert.Equal(t, []core.Size{c.memory, c.maxMemory, c.maxDisk}, []core.Size{settings.Limits.Memory, settings.MaxMemory, settings.MaxDisk}, c.limits)
	}
	_, err := settingsOf(t, "[limits]\ndisk = '2GiB'\nmax_disk = '1GiB'", true)
	assert.ErrorContains(t, err, "raise max_disk")
}

func TestHiddenFiles(t *testing.T) {
	settings, err := settingsOf(t, "hidden_files = []", true)
	require.NoError(t, err)
	assert.Equal(t, []string{}, settings.Hidden.Names)
	assert.Len(t, settings.Hidden.Paths, 1, "the home folder stays hidden")
	for _, pattern := range []string{"~/.ssh", "/etc/x", "[a", "**/x", "", "!", "!/etc/x"} {
		_, err = settingsOf(t, "hidden_files = ['"+pattern+"']", true)
		assert.ErrorContains(t, err, "not a pattern", pattern)
	}
}

func TestATruncatedFileRevealsNoHiddenFile(t *testing.T) {
	var before, truncated Config
	before.Settings.Hidden.Names, truncated.Settings.Hidden.Names = []string{"a", "!kept", "!lost"}, []string{"b", "!kept", "!new"}
	truncated.keepSafeguards(&before)
	assert.Equal(t, []string{"b", "!kept", "a"}, truncated.Settings.Hidden.Names)
}
