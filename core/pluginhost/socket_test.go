package pluginhost

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAbandonedSocketFoldersAreSwept(t *testing.T) {
	parent, old := t.TempDir(), time.Now().Add(-time.Minute)
	for name, made := range map[string]time.Time{socketPrefix + "1": old, socketPrefix + "2": time.Now(), "other": old} {
		require.NoError(t, os.MkdirAll(filepath.Join(parent, name, "inner"), 0o700))
		require.NoError(t, os.Chtimes(filepath.Join(parent, name), made, made))
	}
	sweepSocketDirs(parent)
	assert.NoDirExists(t, filepath.Join(parent, socketPrefix+"1"))
	assert.DirExists(t, filepath.Join(parent, socketPrefix+"2"))
	assert.DirExists(t, filepath.Join(parent, "other"))
}
