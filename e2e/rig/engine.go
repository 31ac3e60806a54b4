package rig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Image is on the tests' engine. It has Python with pip, numpy, pandas and matplotlib, Node with npm, Bash and curl.
const Image = "sandbox-tests:latest"

// engine is the one that .ci/engine gives, from the first test that needs it until the package's last has ended.
var engine struct {
	start   sync.Once
	address string
	err     error
	script  *exec.Cmd
	hold    io.Closer
}

func startEngine() (err error) {
	var complaint strings.Builder
	script := exec.Command("bash", Checkout(".ci", "engine"))
	// Out of Ctrl-C's reach, it cleans up when its stdin ends with this process.
	script.Stderr, script.SysProcAttr = &complaint, &syscall.SysProcAttr{Setpgid: true}
	hold, holdErr := script.StdinPipe()
	out, outErr := script.StdoutPipe()
	if err := errors.Join(holdErr, outErr, script.Start()); err != nil {
		return err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return fmt.Errorf("%w: %s", script.Wait(), strings.TrimSpace(complaint.String()))
	}
	engine.address, engine.script, engine.hold = strings.TrimSpace(line), script, hold
	return nil
}

func stopEngine() {
	if engine.script != nil {
		_ = engine.hold.Close()
		_ = engine.script.Wait()
	}
}

// Engine gives the address of the tests' Docker engine.
func Engine(t *testing.T) string {
	t.Helper()
	engine.start.Do(func() { engine.err = startEngine() })
	Need(t, engine.err == nil, fmt.Sprintf("a Docker engine (%v)", engine.err))
	return engine.address
}

// Docker runs the docker command on the tests' engine, and gives the words that it printed.
func Docker(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := capture(exec.Command("docker", append([]string{"--host", Engine(t)}, args...)...), "")
	require.NoError(t, err)
	require.Zero(t, out.ExitCode, out.Stderr)
	return strings.Fields(out.Stdout)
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
