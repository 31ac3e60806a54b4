//go:build unix

package system

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestASandboxOnPathCountsOnlyWithItsGuest(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(dir+"/sandbox", nil, 0o755))
	t.Setenv("PATH", dir)
	_, err = findInstallDir("")
	assert.ErrorIs(t, err, core.ErrUnavailable)
	assert.ErrorContains(t, err, dir+"/sandbox:")

	require.NoError(t, os.WriteFile(filepath.Join(dir, guestName), nil, 0o755))
	found, err := findInstallDir("")
	require.NoError(t, err)
	assert.Equal(t, dir, found)

	t.Chdir(dir)
	t.Setenv("PATH", ".")
	_, err = findInstallDir("")
	assert.Error(t, err, "the current folder must not supply plugins")
}

func TestOpenAndCloseCreateNoFiles(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	s, err := Open(Options{Home: home, InstallDir: "."})
	require.NoError(t, err)
	s.Close()
	assert.NoDirExists(t, home)
	assert.True(t, filepath.IsAbs(s.options.InstallDir), "plugins are started from another folder")
}
