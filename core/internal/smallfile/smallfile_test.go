package smallfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadIsReadFile(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	for _, size := range []int{0, 1, 512, 513, 100_000} {
		want := bytes.Repeat([]byte("abc"), size)[:size]
		require.NoError(t, os.WriteFile(file, want, 0o600))
		got, err := Read(file)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, path := range []string{dir, filepath.Join(dir, "missing"), filepath.Join(file, "beneath")} {
		_, want := os.ReadFile(path)
		_, got := Read(path)
		assert.Equal(t, want, got)
	}
}
