package core

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAcceptedPathsStayInsideAndPrint(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	accepted := 0
	for range 20_000 {
		name := randomText(r, []string{"a", "é", " ", ".", "..", "/", "/", `\`, "\x00", "\x1b", "\xff", "\u202e"}, 7)
		if CheckPath(name) != nil {
			continue
		}
		accepted++
		require.Equal(t, "/box/"+name, filepath.ToSlash(filepath.Join("/box", name)))
		require.Equal(t, name, Printable(name))
	}
	assert.Greater(t, accepted, 500)
}

func TestFilesAtAndPastTheLimits(t *testing.T) {
	full := []File{{Path: "a", Content: strings.Repeat("x", int(MaxInputSize)-1)}}
	_, err := resolved(t, Request{Files: full, Stdin: "1"})
	assert.NoError(t, err)
	_, err = resolved(t, Request{Files: full, Stdin: "12"})
	assert.ErrorIs(t, err, ErrInputTooLarge)
	_, err = resolved(t, Request{Files: make([]File, MaxFiles+1)})
	assert.ErrorIs(t, err, ErrTooManyFiles)
	_, err = resolved(t, Request{Files: []File{{Path: "a"}, {Path: "./a"}}})
	assert.ErrorContains(t, err, "two files")
	_, err = resolved(t, Request{Files: []File{{Path: "a/b/c"}, {Path: "a"}}})
	assert.ErrorContains(t, err, "both a file and a folder")
}

func TestShares(t *testing.T) {
	top := t.TempDir()
	t.Setenv("HOME", top)
	share := filepath.Join(top, "share")
	require.NoError(t, os.MkdirAll(filepath.Join(share, "sub"), 0o755))
	require.NoError(t, os.Mkdir(share+"-other", 0o755))
	for name, content := range map[string]string{"share/sub/data": "shared", "share/.hidden": "", "secret": "secret", "share-other/secret": "secret"} {
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(content), 0o644))
	}
	for name, target := range map[string]string{
		"near": "sub/data", "absolute": filepath.Join(share, "sub/data"),
		"out": "../secret", "far": filepath.Join(top, "secret"), "up": "..", "loop": "loop",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(share, name)))
	}

	for _, from := range []string{"sub/data", share + "/sub/data", "~/share/sub/data", "near", "absolute"} {
		task, err := resolved(t, copying(from), "/nonexistent", share)
		require.NoError(t, err, from)
		assert.Equal(t, "shared", string(task.files[0].Data))
	}
	for _, from := range []string{"../secret", top + "/secret", "~/secret", share + "-other/secret", "out", "far", "up/secret", "loop", "missing"} {
		_, err := resolved(t, copying(from), share)
		assert.ErrorContains(t, err, "not a readable file or folder in a shared folder", from)
	}
	_, err := resolved(t, copying(share+"/sub/data"))
	assert.ErrorContains(t, err, "no folder is shared")

	assert.Equal(t, Share{Folder: share, Files: []SharedFile{{"absolute", 6}, {"near", 6}, {"sub/data", 6}}}, listShare(share, nil))
	assert.Contains(t, listShare(share+"-missing", nil).Problem, "config.toml")
}

func TestHiddenFilesCanBeNeitherCopiedNorListed(t *testing.T) {
	share := folderWith(t, "data", ".env", ".ssh/config", "sub/ID_RSA", "home/audit.jsonl")
	require.NoError(t, os.Symlink(".env", share+"/alias"))
	server := sharing(share)
	server.settings.Hidden.Paths = []string{share + "/home"}
	for _, from := range []string{".env", ".ssh/config", "sub/ID_RSA", "home/audit.jsonl", "alias"} {
		_, err := server.validate(t, Call{Request: copying(from)})
		assert.ErrorContains(t, err, "is hidden", from)
		_, err = server.validate(t, Call{Request: copying(share + "/" + from), LocalUser: true})
		assert.NoError(t, err, "the machine's own user may name %s", from)
	}
	assert.Equal(t, []SharedFile{{"data", 4}}, listShare(share, server.settings.Hidden.resolved().filter()).Files)
}

func TestAMountBeneathAShareMustBeSharedItself(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the test needs /proc as its mount")
	}
	_, err := resolved(t, copying("/proc/self/comm"), "/")
	assert.ErrorContains(t, err, "separate mount")
	_, err = resolved(t, copying("/proc/self/comm"), "/", "/proc")
	assert.NoError(t, err)
}
