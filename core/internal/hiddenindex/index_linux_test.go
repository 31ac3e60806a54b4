package hiddenindex

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/procfs"
)

var hidden = core.Hidden{Names: []string{".env", "a/key"}}

func absentIn(t *testing.T, cache *Cache, dir string) []string {
	t.Helper()
	snapshot, err := cache.Scan(t.Context(), core.HostMount{Root: dir, Source: dir}, hidden)
	require.NoError(t, err)
	return slices.Collect(maps.Keys(snapshot.Absent))
}

// TestFollowsChanges compares the index with a plain walk, when it can watch all folders, some and none.
func TestFollowsChanges(t *testing.T) {
	for _, watches := range []int64{1000, 3, 0} {
		t.Run(fmt.Sprint(watches), func(t *testing.T) {
			cache, dir, random := newCache(func() int64 { return watches }), t.TempDir(), rand.New(rand.NewPCG(1, 2))
			anyPath := func() string {
				path := dir
				for range random.IntN(3) {
					path += "/" + []string{"a", "b", "c"}[random.IntN(3)]
				}
				return path + "/" + []string{"a", "b", "c", ".env", "key"}[random.IntN(5)]
			}
			found := 0
			for range 400 {
				// Many of these fail, which is one more case.
				for range 1 + random.IntN(6) {
					switch random.IntN(6) {
					case 0, 1:
						_ = os.MkdirAll(anyPath(), 0o755)
					case 2:
						_ = os.WriteFile(anyPath(), nil, 0o644)
					case 3, 4:
						_ = os.Rename(anyPath(), anyPath())
					default:
						_ = os.RemoveAll(anyPath())
					}
				}
				want := walkForHidden(t, dir)
				found += len(want)
				require.ElementsMatch(t, want, absentIn(t, cache, dir))
			}
			assert.Greater(t, found, 400)
			cache.Close()
			assert.Zero(t, cache.quota().used.Load())
		})
	}
}

// Each scan is by a new cache, as in a new process. The folders are old enough for their stored times to be trusted.
func TestAStoredIndexMissesNoChange(t *testing.T) {
	store, dir := cache.Dir(t.TempDir()), t.TempDir()
	changes := []func(top string) error{
		func(top string) error { return os.WriteFile(top+"/b/c/.env", nil, 0o644) },
		func(top string) error { return os.Remove(top + "/b/.env") },
		func(top string) error { return os.Rename(top+"/b/c", top+"/b/a") },
		func(top string) error { return errors.Join(os.Rename(top+"/b", top+"/d"), os.Symlink("d", top+"/b")) },
		func(top string) error { return os.MkdirAll(top+"/b/c/new/.env", 0o755) },
	}
	for i := range changes {
		top := fmt.Sprint(dir, "/", i)
		require.NoError(t, errors.Join(os.MkdirAll(top+"/b/c", 0o755), os.WriteFile(top+"/b/c/key", nil, 0o644), os.WriteFile(top+"/b/.env", nil, 0o644)))
	}
	time.Sleep(coarsestClock)
	require.ElementsMatch(t, walkForHidden(t, dir), absentIn(t, NewStoredCache(store), dir))
	for i, change := range changes {
		require.NoError(t, change(fmt.Sprint(dir, "/", i)))
		require.ElementsMatch(t, walkForHidden(t, dir), absentIn(t, NewStoredCache(store), dir), "after change %d", i)
	}
	entries, err := os.ReadDir(string(store))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	require.NoError(t, os.Truncate(filepath.Join(string(store), entries[0].Name()), 100))
	assert.ElementsMatch(t, walkForHidden(t, dir), absentIn(t, NewStoredCache(store), dir), "with a damaged index")
}

func walkForHidden(t *testing.T, dir string) (found []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "/.env") || strings.HasSuffix(path, "/a/key") {
			if found = append(found, strings.TrimPrefix(path, dir+"/")); entry.IsDir() {
				return fs.SkipDir
			}
		}
		return err
	}))
	return found
}

func TestUnchangedFolderIsNotScannedAgain(t *testing.T) {
	cache, dir := NewCache(), t.TempDir()
	defer cache.Close()
	first, err := cache.Scan(t.Context(), core.HostMount{Root: dir, Source: dir}, hidden)
	require.NoError(t, err)
	second, err := cache.Scan(t.Context(), core.HostMount{Root: dir, Source: dir}, hidden)
	require.NoError(t, err)
	assert.Same(t, first, second)
}

func TestLostEventsCauseAFullScan(t *testing.T) {
	cache, dir := NewCache(), t.TempDir()
	defer cache.Close()
	require.NoError(t, os.Mkdir(dir+"/quiet", 0o755))
	require.NoError(t, os.WriteFile(dir+"/x", nil, 0o644))
	assert.Empty(t, absentIn(t, cache, dir))
	// Each rename is two events.
	for range procfs.Read("/proc/sys/fs/inotify/max_queued_events").Number(0)/4 + 1 {
		require.NoError(t, os.Rename(dir+"/x", dir+"/y"))
		require.NoError(t, os.Rename(dir+"/y", dir+"/x"))
	}
	require.NoError(t, os.WriteFile(dir+"/quiet/.env", nil, 0o644))
	assert.Equal(t, []string{"quiet/.env"}, absentIn(t, cache, dir))
}
