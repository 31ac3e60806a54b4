// Package docker tests what is particular to the docker backend: engines, images and containers.
package docker

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func sandbox(t *testing.T) *rig.Sandbox {
	t.Parallel()
	return rig.NewSandbox(t, rig.Target{Backend: "docker", User: rig.Ordinary(), Frontend: rig.CLI})
}

// useImage gives the default environment an image.
func useImage(t *testing.T, s *rig.Sandbox, image string) {
	s.Configure(t, "default_environment = 'own'\n[environments.own]\nimage = '"+image+"'\n")
}

// tinyRoot is a tarball with little but Bash: no /tmp, no /etc/passwd. No two are the same.
func tinyRoot(t *testing.T) []byte {
	libraries, err := exec.Command("ldd", "/bin/bash").Output()
	require.NoError(t, err)
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return data
	}
	files := map[string][]byte{"/opt/tools/bash": read("/bin/bash"), "/data/kept": []byte("kept"), "/unique": []byte(rand.Text())}
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
		files[library] = read(library)
	}
	var root bytes.Buffer
	archive := tar.NewWriter(&root)
	require.NoError(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "data", Mode: 0o777}))
	for path, data := range files {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(data))}))
		_, err := archive.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return root.Bytes()
}

// tinyImage imports a [tinyRoot] with the given Dockerfile lines, and gives its id.
func tinyImage(t *testing.T, s *rig.Sandbox, lines ...string) string {
	args := []string{"import", "--change", "ENV PATH=/opt/tools"}
	for _, line := range lines {
		args = append(args, "--change", line)
	}
	id := rig.Docker(t, append(args, s.Write(t, s.Work+"/root.tar", string(tinyRoot(t))))...)[0]
	id = strings.TrimSuffix(id, ":") // as Podman prints it
	t.Cleanup(func() { removeImage(t, s, id) })
	return id
}

func derivedFrom(t *testing.T, id string) []string {
	return rig.Docker(t, "images", "--filter", "label=sandbox.derived-from="+id, "--format", "{{.Repository}}:{{.Tag}}", "sandbox-box")
}

func removeImage(t *testing.T, s *rig.Sandbox, id string) {
	rig.Vanishes(t, "containers", func() []string { return s.Containers(t) })
	for _, image := range append(derivedFrom(t, id), id) {
		// An image without a name goes with its last child, so this may find nothing.
		_ = exec.Command("docker", "--host", rig.Engine(t), "rmi", image).Run()
	}
}
