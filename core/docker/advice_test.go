package docker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHowToStartADaemon(t *testing.T) {
	for _, c := range []struct {
		machine
		address, want string
	}{
		{machine{system: "darwin"}, "", "Docker Desktop, which is not installed: get it from https://"},
		{machine{system: "windows"}, "", "Docker Desktop, which is not installed"},
		{machine{system: "darwin", hasDesktop: true}, "unix:///Users/a/.docker/run/docker.sock", "not running: open Docker Desktop from the Applications folder"},
		{machine{system: "windows", hasDesktop: true}, "", "not running: open Docker Desktop from the Start menu"},
		{machine{system: "darwin", hasOrbStack: true}, "", "open OrbStack"},
		{machine{system: "darwin", hasDesktop: true}, "unix:///Users/a/.colima/default/docker.sock", "colima start"},
		{machine{system: "windows", hasDesktop: true}, "npipe:////./pipe/podman-machine-default", "podman machine start"},
		{machine{system: "darwin", hasDesktop: true}, "tcp://elsewhere.invalid:2376", "^$"},
		{machine{system: "darwin"}, "unix:///tmp/forwarded.sock", "^$"},
		{machine{system: "linux"}, "", "^$"},
	} {
		assert.Regexp(t, c.want, c.howToStart(c.address), c)
	}
}

func TestVariablesThatFindTheDaemon(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("certificates", 0o700))
	certificates, err := filepath.Abs("certificates")
	require.NoError(t, err)
	want := map[string]string{"DOCKER_HOST": "tcp://elsewhere.invalid:2376", "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": "certificates", "DOCKER_CONTEXT": "", "DOCKER_CONFIG": ""}
	for name, value := range want {
		t.Setenv(name, value)
	}
	want["DOCKER_CERT_PATH"] = certificates
	assert.Equal(t, want, variables(nil))

	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONFIG", certificates)
	assert.Empty(t, variables(nil), "what an earlier install recorded stays while no daemon is found")
	rootless := "unix://" + certificates
	assert.Subset(t, variables([]string{rootless}), map[string]string{"DOCKER_HOST": rootless, "DOCKER_TLS_VERIFY": ""})
}
