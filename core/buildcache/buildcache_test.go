package buildcache

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestADamagedBuildIsAMiss(t *testing.T) {
	dir := Dir(t.TempDir())
	build := Build{Files: []core.Blob{{Path: "bin/main", Data: []byte("machine code")}}, Warnings: "unused x"}
	dir.Store("key", build)
	loaded, found := dir.Load("key")
	require.True(t, found)
	assert.Equal(t, build, loaded)

	path := filepath.Join(string(dir), "key")
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, damaged := range [][]byte{whole[:len(whole)/2], bytes.Replace(whole, []byte("machine"), []byte("mAchine"), 1), nil} {
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		_, found = dir.Load("key")
		assert.False(t, found)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	dir := Dir(t.TempDir())
	for i := range maxBuilds + 5 {
		require.NoError(t, os.WriteFile(filepath.Join(string(dir), fmt.Sprint(i)), nil, 0o600))
	}
	dir.Store("new", Build{})
	entries, err := os.ReadDir(string(dir))
	require.NoError(t, err)
	assert.Len(t, entries, maxBuilds)
}
