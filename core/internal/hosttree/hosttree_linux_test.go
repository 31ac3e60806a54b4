package hosttree

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFilter(t *testing.T) {
	filter := NewFilter([]string{".env", "*.PEM", ".config/gcloud", ".ssh/"}, []string{"/home/u/state"})
	for path, hidden := range map[string]bool{
		"/a/.env": true, "/a/.ENV": true, "/a/.env/b": true, "/a/key.pem": true, "/a/.config/gcloud/x": true, "/.ssh": true, "/home/u/state/db": true,
		"/a/.envy": false, "/a/gcloud": false, "/gcloud": false, "/a/.config": false, "/home/u/state2": false, "/": false,
	} {
		assert.Equal(t, hidden, filter.Hides(path), path)
	}
	filter = NewFilter([]string{".env.*", ".ssh", "!*.example"}, []string{"/state.example"})
	for path, hidden := range map[string]bool{"/a/.ENV.Example": false, "/a/.env.local": true, "/.ssh/key.example": true, "/state.example": true} {
		assert.Equal(t, hidden, filter.Hides(path), path)
	}
	assert.True(t, NewFilter([]string{"![a"}, nil).Hides("/b"), "nor does a malformed exception")
	assert.True(t, NewFilter([]string{"[a"}, nil).Hides("/b"), "a malformed pattern reveals nothing")
}

func sample(t *testing.T) Tree {
	root := t.TempDir()
	for _, name := range []string{"a/b/data", "a/b/.Env", "a/.ssh/key", "a/state/db", "a/skip/x", "top"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(name), 0o600))
	}
	require.NoError(t, syscall.Mkfifo(root+"/a/fifo", 0o600))
	require.NoError(t, os.Symlink(".ssh", root+"/a/keys"))
	require.NoError(t, os.Symlink(t.TempDir(), root+"/a/out"))
	return Tree{Root: root, Source: root + "/a", Hidden: NewFilter([]string{".env", "a/.ssh"}, []string{root + "/a/state"})}
}

func TestWalk(t *testing.T) {
	tree, seen, skipped := sample(t), map[string]string{}, map[string]error{}
	tree.Exclude = func(path string, _ bool) bool { return path == "skip" || path == "out" }
	tree.Skipped = func(path string, why error) { skipped[path] = why }
	require.NoError(t, tree.Walk(t.Context(), func(entry Entry, content io.Reader) (err error) {
		data := []byte(entry.Target)
		if content != nil {
			data, err = io.ReadAll(content)
		}
		seen[entry.Path] = string(data)
		return err
	}))
	assert.Equal(t, map[string]string{"b": "", "b/data": "a/b/data", "keys": ".ssh"}, seen)
	assert.Equal(t, map[string]error{".ssh": ErrHidden, "b/.Env": ErrHidden, "state": ErrHidden, "fifo": ErrSpecial}, skipped)
}

func TestWalkReportsAFileThatShrinks(t *testing.T) {
	tree := sample(t)
	tree.Source += "/b"
	assert.ErrorIs(t, tree.Walk(t.Context(), func(entry Entry, content io.Reader) error {
		require.NoError(t, os.Truncate(filepath.Join(tree.Source, entry.Path), 1))
		_, err := io.ReadAll(content)
		return err
	}), ErrChanged)
}

func TestOpenRefuses(t *testing.T) {
	tree := sample(t)
	for source, want := range map[string]error{"a/out": ErrOutside, "..": ErrOutside, "a/keys": ErrHidden, "a/state": ErrHidden, "a/fifo": syscall.ENOTDIR} {
		tree.Source = filepath.Join(tree.Root, source)
		_, err := tree.Open()
		assert.ErrorIs(t, err, want, source)
	}
	for source, want := range map[string]error{"a/keys/key": ErrHidden, "a/fifo": ErrSpecial, "a": syscall.EISDIR} {
		tree.Source = filepath.Join(tree.Root, source)
		_, err := tree.OpenFile()
		assert.ErrorIs(t, err, want, source)
	}
	_, err := Tree{Root: "/", Source: "/proc"}.Open()
	assert.ErrorIs(t, err, ErrMount)
}
