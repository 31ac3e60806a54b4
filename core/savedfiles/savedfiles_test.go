package savedfiles

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func names(t *testing.T, dir string) (all []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func TestFilesArePrivateAndNeverExecutable(t *testing.T) {
	store := &Store{Dir: filepath.Join(t.TempDir(), "files"), Limits: DefaultLimits()}
	dir, err := store.Save("run", []core.File{core.NewFile("a/b.sh", []byte("#!/bin/sh\x00"))})
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(dir, "a", "b.sh"))
	require.NoError(t, err)
	assert.Equal(t, "#!/bin/sh\x00", string(data))
	for path, mode := range map[string]os.FileMode{store.Dir: 0o700, dir + "/a/b.sh": 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm())
	}
}

func TestAFailedSaveLeavesNothing(t *testing.T) {
	for _, bad := range []core.File{{Path: "../outside"}, {Path: "a"}, core.NewFile("big", make([]byte, core.MiB))} {
		store := &Store{Dir: t.TempDir(), Limits: Limits{Size: core.MiB, Runs: 9, Expiry: time.Hour}}
		_, err := store.Save("run", []core.File{{Path: "a"}, bad})
		assert.Error(t, err, bad.Path)
		assert.Empty(t, names(t, store.Dir))
	}
}

func TestTheOldestRunsGoFirst(t *testing.T) {
	for name, limits := range map[string]Limits{
		"size":   {Size: 250 * core.KiB, Runs: 9, Expiry: 9 * time.Hour},
		"runs":   {Size: core.GiB, Runs: 2, Expiry: 9 * time.Hour},
		"expiry": {Size: core.GiB, Runs: 9, Expiry: 150 * time.Minute},
	} {
		dir, files := t.TempDir(), []core.File{core.NewFile("f", make([]byte, 100*core.KiB))}
		for id, age := range map[string]time.Duration{"a": 4 * time.Hour, "b": 3 * time.Hour, "c": 2 * time.Hour, "crashed" + partialSuffix: 5 * time.Hour} {
			require.NoError(t, write(filepath.Join(dir, id), files))
			require.NoError(t, os.Chtimes(filepath.Join(dir, id), time.Time{}, time.Now().Add(-age)))
		}
		_, err := (&Store{Dir: dir, Limits: limits}).Save("d", files)
		require.NoError(t, err)
		assert.Equal(t, []string{"c", "d"}, names(t, dir), name)
	}
}
