package rig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Image is on the tests' Docker daemon. It has Python with pip and the usual data libraries, Node with npm, Bash, curl,
// gcc, g++ and a JDK.
const Image = "sandbox-tests:latest"

// dockerDaemon is provided by .ci/docker-daemon. It runs from the first test that needs it until the package's last test ends.
var dockerDaemon struct {
	start   sync.Once
	address string
	err     error
	script  *exec.Cmd
	stdin   io.Closer
}

func startDockerDaemon() (err error) {
	var stderr strings.Builder
	script := exec.Command("bash", Checkout(".ci", "docker-daemon"))
	// The script has its own process group, so Ctrl-C doesn't kill it. It cleans up when this process closes its stdin.
	script.Stderr, script.SysProcAttr = &stderr, &syscall.SysProcAttr{Setpgid: true}
	stdin, stdinErr := script.StdinPipe()
	out, outErr := script.StdoutPipe()
	if err := errors.Join(stdinErr, outErr, script.Start()); err != nil {
		return err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return fmt.Errorf("%w: %s", script.Wait(), strings.TrimSpace(stderr.String()))
	}
	dockerDaemon.address, dockerDaemon.script, dockerDaemon.stdin = strings.TrimSpace(line), script, stdin
	return nil
}

func stopDockerDaemon() {
	if dockerDaemon.script != nil {
		_ = dockerDaemon.stdin.Close()
		_ = dockerDaemon.script.Wait()
	}
}

// Engine gives the address of the tests' Docker daemon.
func Engine(t *testing.T) string {
	t.Helper()
	dockerDaemon.start.Do(func() { dockerDaemon.err = startDockerDaemon() })
	Need(t, dockerDaemon.err == nil, fmt.Sprintf("a Docker daemon (%v)", dockerDaemon.err))
	return dockerDaemon.address
}

// Docker runs the docker command on the tests' daemon, and gives the words that it printed.
func Docker(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := capture(exec.Command("docker", append([]string{"--host", Engine(t)}, args...)...), "")
	require.NoError(t, err)
	require.Zero(t, out.ExitCode, out.Stderr)
	return strings.Fields(out.Stdout)
}

// IsPodman reports whether the tests' daemon is Podman.
func IsPodman(t *testing.T) bool {
	t.Helper()
	return slices.Contains(Docker(t, "version", "--format", "{{range .Server.Components}}{{.Name}} {{end}}"), "Podman")
}

// UseDocker makes docker the account's backend. Every config.toml then gives [Image] to each plugin.
// The test fails if, at its end, a container of the account remains.
func (a *Account) UseDocker(t *testing.T) {
	t.Helper()
	a.Setenv("DOCKER_HOST", Engine(t))
	a.Setenv("SANDBOX_BACKEND", "docker")
	if socket, err := os.Stat(strings.TrimPrefix(Engine(t), "unix://")); err == nil {
		a.groups = []uint32{socket.Sys().(*syscall.Stat_t).Gid}
	}
	a.image = Image
	a.Configure(t, "")
	t.Cleanup(func() { Vanishes(t, "containers", func() []string { return a.Containers(t) }) })
}

// UseImage replaces [Image] with one that the test made.
func (a *Account) UseImage(t *testing.T, image string) {
	t.Helper()
	a.image = image
	a.Configure(t, "")
}

// Containers lists the account's containers, running or not.
func (a *Account) Containers(t *testing.T) []string {
	t.Helper()
	return Docker(t, "ps", "--all", "--quiet", "--filter", "label=sandbox.home="+a.State)
}

// withImages adds the account's image to a config, in the section of each plugin.
func (a *Account) withImages(toml string) string {
	if a.image == "" {
		return toml
	}
	for _, program := range glob(a.Bin + "/sandbox-plugin-*") {
		_, plugin, _ := strings.Cut(program, "/sandbox-plugin-")
		section := "[languages." + plugin + "]\n"
		if !strings.Contains(toml, section) {
			toml += "\n" + section
		}
		toml = strings.Replace(toml, section, fmt.Sprintf("%simage = %q\n", section, a.image), 1)
	}
	return toml
}
