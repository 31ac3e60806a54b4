package docker

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/image"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestDiscoveryOrder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "")
	write := func(path, content string) {
		path = filepath.Join(dir, path)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	usual := []string{"unix://" + dir + "/docker.sock", "unix://" + dir + "/podman.sock"}
	finds := func(want string) {
		t.Helper()
		found, err := discover(usual)
		require.NoError(t, err)
		assert.Equal(t, want, found.address)
	}
	fails := func(want string) {
		t.Helper()
		_, err := discover(usual)
		assert.ErrorContains(t, err, want)
	}

	fails("finds no daemon")
	write("podman.sock", "")
	finds(usual[1])
	write("docker.sock", "")
	finds(usual[0])
	write("config.json", "\uFEFF{\"currentContext\": \"orbstack\"}\r\n")
	fails(`context "orbstack" is missing`)
	for _, name := range []string{"orbstack", "colima"} {
		write(fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte(name))), `{"Endpoints": {"docker": {"Host": "unix:///`+name+`"}}}`)
	}
	finds("unix:///orbstack")
	t.Setenv("DOCKER_CONTEXT", "colima")
	finds("unix:///colima")
	t.Setenv("DOCKER_CONTEXT", "default")
	finds(usual[0])
	write("config.json", "{")
	fails("config.json can't be read")
	t.Setenv("DOCKER_HOST", "unix:///named")
	finds("unix:///named")
}

func TestOnlyOurOldestImagesArePruned(t *testing.T) {
	images := []image.Summary{
		{ID: "the user's", RepoTags: []string{"sandbox-box:a", "mine:latest"}},
		{ID: "just made, on a daemon whose clock was set back", RepoTags: []string{"sandbox-box:new"}},
		{ID: "nameless", RepoTags: []string{"<none>:<none>"}, Created: 1},
		{ID: "Podman's", RepoTags: []string{"docker.io/library/sandbox-box:b"}, Created: 2},
	}
	for i := range maxImages - 1 {
		images = append(images, image.Summary{RepoTags: []string{fmt.Sprint("sandbox-box:", i)}, Created: int64(10 + i)})
	}
	assert.Equal(t, []string{"Podman's", "nameless"}, imagesToPrune(images, "sandbox-box:new"))
}

func TestProgressAddsUpLayers(t *testing.T) {
	var lastReport []core.Size
	p := &pullProgress{layers: map[string]byteCount{}, report: func(done, total core.Size) { lastReport = append(lastReport, done, total) }}
	err := readMessages(io.NopCloser(strings.NewReader(`
		{"status": "Pulling fs layer", "id": "a"}
		{"status": "Downloading", "id": "a", "progressDetail": {"current": 1, "total": 10}}
		{"status": "Downloading", "id": "b", "progressDetail": {"current": 5, "total": 20}}
		{"status": "Download complete", "id": "a", "progressDetail": {}}
		{"error": "no space left"}`)), func(m message) {
		if m.ID == "a" {
			p.lastReport = time.Time{}
		}
		p.update(m)
	})
	assert.EqualError(t, err, "no space left")
	assert.Equal(t, []core.Size{1, 10, 15, 30}, lastReport)
}

func TestFailureWithOnlyItsDetail(t *testing.T) {
	err := readMessages(io.NopCloser(strings.NewReader(`{"errorDetail": {"message": "no space left"}}`)), func(message) {})
	assert.EqualError(t, err, "no space left")
}

func TestPodmanGetsNoPathThatItWouldSplit(t *testing.T) {
	for _, path := range []string{"/data,ro", "/data:rw", `/da"ta`} {
		mounts := []core.HostMount{{Path: "/plain name"}, {Path: path}}
		require.ErrorIs(t, (&daemon{isPodman: true}).checkPodmanMounts(mounts), core.ErrBadRequest, path)
		require.NoError(t, (&daemon{isPodman: true}).checkPodmanMounts(mounts[:1]))
		require.NoError(t, (&daemon{}).checkPodmanMounts(mounts))
	}
}
