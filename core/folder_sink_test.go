//go:build unix

package core

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openSink(t *testing.T, dir string, options FolderOptions) *FolderSink {
	sink, err := OpenFolderSink(dir, options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sink.Close()) })
	return sink
}

func saveText(sink *FolderSink, name, text string) (string, error) {
	return sink.Save(Entry{Path: name, Mode: 0o644, Size: Size(len(text))}, strings.NewReader(text))
}

func saveLink(sink *FolderSink, name, target string) error {
	_, err := sink.Save(Entry{Path: name, Mode: fs.ModeSymlink | 0o777, Target: target}, nil)
	return err
}

// folderContents gives each file's text and each link's target.
func folderContents(t *testing.T, dir string) map[string]string {
	contents := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			contents[name] = "-> " + target
			return nil
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		contents[name] = string(data)
		return err
	}))
	return contents
}

func TestFolderSinkPicksFreeNames(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/plots", []byte("mine"), 0o600))
	for _, run := range []string{"first", "second"} {
		sink := openSink(t, dir, FolderOptions{})
		for _, name := range []string{"a.csv", "b.tar.gz", ".env", "out/c", "plots/d.png"} {
			savedAt, err := saveText(sink, name, run)
			require.NoError(t, err)
			data, err := os.ReadFile(savedAt)
			require.NoError(t, err)
			assert.Equal(t, run, string(data), name)
		}
	}
	assert.Equal(t, map[string]string{
		"a.csv": "first", "b.tar.gz": "first", ".env": "first", "out/c": "first", "plots (1)/d.png": "first", "plots": "mine",
		"a (1).csv": "second", "b (1).tar.gz": "second", ".env (1)": "second", "out/c (1)": "second", "plots (1)/d (1).png": "second",
	}, folderContents(t, dir))
}

func TestFolderSinksAtOnceLoseNoFile(t *testing.T) {
	dir := t.TempDir()
	var runs sync.WaitGroup
	for range 16 {
		sink := openSink(t, dir, FolderOptions{})
		runs.Go(func() {
			_, err := saveText(sink, "out/a.txt", "a")
			assert.NoError(t, err)
		})
	}
	runs.Wait()
	assert.Len(t, folderContents(t, dir+"/out"), 16)
}

func TestFolderSinkLeavesNoPartialFile(t *testing.T) {
	for _, options := range []FolderOptions{{}, {Replace: true}} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(dir+"/a", []byte("old"), 0o600))
		for _, content := range []io.Reader{strings.NewReader("ne"), io.MultiReader(strings.NewReader("ne"), iotest.ErrReader(errors.New("lost")))} {
			_, err := openSink(t, dir, options).Save(Entry{Path: "a", Size: 3}, content)
			require.Error(t, err)
			assert.Equal(t, map[string]string{"a": "old"}, folderContents(t, dir))
		}
	}
}

func TestFolderSinkStaysInItsFolder(t *testing.T) {
	for _, options := range []FolderOptions{{}, {Replace: true}} {
		outside, dir := t.TempDir(), t.TempDir()
		require.NoError(t, os.WriteFile(outside+"/canary", []byte("safe"), 0o600))
		require.NoError(t, os.Symlink(outside, dir+"/users"))
		require.NoError(t, os.Symlink(outside+"/canary", dir+"/file"))
		sink := openSink(t, dir, options)
		require.NoError(t, saveLink(sink, "a/b/top", "../.."))
		require.NoError(t, saveLink(sink, "a/later", "./b/missing"))
		for name, target := range map[string]string{
			"absolute": outside, "up": "..", "a/up": "../..", "through": "a/b/top/..", "ahead": "x/y/../..", "theirs": "users/canary",
			"empty": "",
		} {
			assert.ErrorContains(t, saveLink(sink, name, target), "out of the folder", name)
		}
		require.Error(t, saveLink(sink, "a/b/top/beneath", "../.."))
		_, err := saveText(sink, "../escaped", "x")
		require.Error(t, err)
		_, _ = saveText(sink, "users/canary", "x") // it is refused, or gets another name
		_, err = saveText(sink, "file", "x")
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"canary": "safe"}, folderContents(t, outside))
	}
}

func TestFolderSinkReplacesNothingThroughALink(t *testing.T) {
	dir := folderWith(t, "v1/x")
	require.NoError(t, os.Symlink("v1", dir+"/latest"))
	sink := openSink(t, dir, FolderOptions{Replace: true})
	for _, name := range []string{"latest/x", "latest/new/x"} {
		_, err := saveText(sink, name, "new")
		assert.ErrorContains(t, err, `in the place of the folder "latest"`)
	}
	assert.Equal(t, map[string]string{"v1/x": "v1/x", "latest": "-> v1"}, folderContents(t, dir))
}

func TestFolderSinkKeepsAFolderPrivate(t *testing.T) {
	savedAt, err := openSink(t, t.TempDir(), FolderOptions{Replace: true, KeepMetadata: true}).Save(Entry{Path: "d", Mode: fs.ModeDir | 0o500}, nil)
	require.NoError(t, err)
	info, err := os.Stat(savedAt)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o700), info.Mode().Perm())
}

func TestFolderSinkLinksToNoOlderFile(t *testing.T) {
	dir := t.TempDir()
	for _, refused := range []bool{false, true} {
		sink := openSink(t, dir, FolderOptions{})
		_, err := saveText(sink, "data", "x")
		require.NoError(t, err)
		assert.Equal(t, refused, saveLink(sink, "latest", "data") != nil)
	}
	assert.Equal(t, map[string]string{"data": "x", "data (1)": "x", "latest": "-> data"}, folderContents(t, dir))
}

func TestFolderSinkModesAndTimes(t *testing.T) {
	then := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	for _, options := range []FolderOptions{{}, {KeepExecutable: true}, {KeepMetadata: true}} {
		savedAt, err := openSink(t, t.TempDir(), options).Save(Entry{Path: "run", Mode: 0o700 | fs.ModeSetuid, ModTime: then}, strings.NewReader(""))
		require.NoError(t, err)
		info, err := os.Stat(savedAt)
		require.NoError(t, err)
		assert.Equal(t, options != FolderOptions{}, info.Mode()&0o100 != 0)
		assert.Zero(t, info.Mode()&fs.ModeSetuid)
		assert.Equal(t, options.KeepMetadata, info.ModTime().Equal(then))
	}
}
