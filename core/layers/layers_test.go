package layers_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/layers"
)

func fill(root *os.Root) error { return root.WriteFile("file", nil, 0o600) }

func TestAFailedFillLeavesNoLayer(t *testing.T) {
	store, key := layers.Store(t.TempDir()), layers.Key("a")
	_, err := store.Make(t.Context(), key, func(root *os.Root) error { return errors.Join(fill(root), errors.New("cut short")) })
	require.EqualError(t, err, "cut short")
	_, found := store.Find(key)
	assert.False(t, found)
}

func TestWhatAKilledProcessLeftIsNotPartOfTheLayer(t *testing.T) {
	store, key := layers.Store(t.TempDir()), layers.Key("a")
	require.NoError(t, os.MkdirAll(filepath.Join(string(store), key+".partial", "half"), 0o755))
	dir, err := store.Make(t.Context(), key, fill)
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(dir, "file"))
	assert.NoDirExists(t, filepath.Join(dir, "half"))
}

func TestLayersLongUnusedGoWhenAnotherIsMade(t *testing.T) {
	store := layers.Store(t.TempDir())
	dirs := map[string]string{}
	for _, name := range []string{"unused", "used"} {
		dirs[name] = filepath.Join(string(store), layers.Key(name))
		require.NoError(t, os.Mkdir(dirs[name], 0o755))
		require.NoError(t, os.Chtimes(dirs[name], time.Time{}, time.Now().AddDate(0, -2, 0)))
	}
	store.Find(layers.Key("used"))
	_, err := store.Make(t.Context(), layers.Key("new"), fill)
	require.NoError(t, err)
	assert.NoDirExists(t, dirs["unused"])
	assert.DirExists(t, dirs["used"])
}
