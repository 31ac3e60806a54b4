package rig

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ThroughWorker is sandbox serve with its code run by a sandbox worker.
var ThroughWorker = Frontend{"http", func(t *testing.T, a *Account) Client {
	broker := NewNATS(t)
	broker.Start(t)
	a.StartWorker(t, "--nats", broker.URL, "--slots", "16")
	return a.Serve(t, "--nats", broker.URL).API
}}

// NATS is a nats-server with JetStream. It keeps its address and its disk when it is started again.
type NATS struct {
	URL string
	IP  net.IP
	// Config is added to the server's own.
	Config string
	// Store is its disk.
	Store string

	program, address string
	*Daemon
}

// NewNATS starts nothing yet.
func NewNATS(t *testing.T) *NATS {
	t.Helper()
	onPath, _ := exec.LookPath("nats-server")
	program, err := exec.LookPath(cmp.Or(onPath, "/usr/sbin/nats-server"))
	Need(t, err == nil, "nats-server")
	// On a loopback address of its own, no other test takes its port while it is down.
	ip := net.IPv4(127, byte(1+rand.N(250)), byte(rand.N(250)), byte(1+rand.N(250)))
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: ip})
	require.NoError(t, err)
	require.NoError(t, free.Close())
	address := free.Addr().String()
	n := &NATS{URL: "nats://" + address, IP: ip, Store: t.TempDir(), program: program, address: address}
	t.Cleanup(func() {
		if n.Daemon != nil {
			n.Kill()
		}
	})
	return n
}

// Start returns once the server takes clients.
func (n *NATS) Start(t *testing.T) {
	t.Helper()
	config := t.TempDir() + "/nats.conf"
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "listen: %q\njetstream { store_dir: %q }\n%s", n.address, n.Store, n.Config), 0o600))
	n.Daemon = startDaemon(t, exec.Command(n.program, "--config", config))
	n.Await(t, "Server is ready")
}

// StartWorker returns once the worker takes jobs. Unless the test ends it, it must exit cleanly at SIGTERM.
func (a *Account) StartWorker(t *testing.T, flags ...string) *Daemon {
	t.Helper()
	worker := startDaemon(t, a.Command(context.WithoutCancel(t.Context()), append([]string{"worker"}, flags...)...))
	t.Cleanup(func() {
		if worker.Signal(syscall.SIGTERM) == nil {
			assert.NoError(t, worker.Wait())
		}
		if t.Failed() {
			t.Logf("a worker said:\n%s", worker.Log())
		}
	})
	worker.Await(t, `takes \d+ jobs`)
	return worker
}

// Daemon is a program that runs until it is told to stop.
type Daemon struct {
	// Wait returns when it has exited, and Signal fails after that.
	Wait   func() error
	Signal func(os.Signal) error

	log string
}

func startDaemon(t *testing.T, cmd *exec.Cmd) *Daemon {
	t.Helper()
	log, err := os.CreateTemp(scratch, "log")
	require.NoError(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	// A test that panics or times out runs no clean-up.
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	require.NoError(t, cmd.Start())
	return &Daemon{Wait: sync.OnceValue(cmd.Wait), Signal: cmd.Process.Signal, log: log.Name()}
}

// Log is all that it has printed.
func (d *Daemon) Log() string {
	text, _ := os.ReadFile(d.log)
	return string(text)
}

// Await waits until it has printed a match of the pattern, and gives the match and its groups.
func (d *Daemon) Await(t *testing.T, pattern string) []string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Regexp(c, wanted, d.Log()) }, Patience, 5*time.Millisecond)
	return wanted.FindStringSubmatch(d.Log())
}

// Kill ends it with no warning.
func (d *Daemon) Kill() {
	_ = d.Signal(syscall.SIGKILL)
	_ = d.Wait()
}
