package pluginhost

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

const maxStderr = 200

// child is go-plugin's runner. The stock one hands a plugin the host's stdin, which is an MCP server's channel.
type child struct {
	// starting kills the child when it ends, unless markStarted is called first.
	starting    context.Context
	markStarted func() bool

	cmd    *exec.Cmd
	stdin  io.Closer
	stdout io.ReadCloser
	exited chan struct{}

	mu     sync.Mutex
	stderr []byte
}

func (c *child) prepare(path string, variables []string) (err error) {
	c.cmd = exec.Command(path)
	// A fixed PATH lets a plugin be a script, and Windows can open no socket without SYSTEMROOT.
	c.cmd.Env = append([]string{"PATH=/usr/local/bin:/usr/bin:/bin", "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}, variables...)
	c.cmd.Dir, c.cmd.SysProcAttr = string(os.PathSeparator), childAttributes()
	c.cmd.WaitDelay = time.Second
	c.cmd.Stderr = c
	c.stdin, err = c.cmd.StdinPipe()
	return err
}

func (c *child) Start(context.Context) error {
	stdout, stdoutEnd := io.Pipe()
	c.stdout, c.cmd.Stdout = stdout, stdoutEnd
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so that thread is reserved until the child exits.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.exited)
		defer stdoutEnd.Close()
		err := c.cmd.Start()
		if started <- err; err == nil {
			_ = c.cmd.Wait() // ProcessState has the result
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	c.markStarted = context.AfterFunc(c.starting, func() { _ = c.Kill(context.Background()) })
	return nil
}

func (c *child) Kill(context.Context) error {
	defer c.stdout.Close()
	select {
	case <-c.exited:
		return nil // another process may have its id by now
	default:
		return kill(c.cmd.Process)
	}
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

// Write keeps the start of stderr.
func (c *child) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stderr = append(c.stderr, text[:min(len(text), maxStderr-len(c.stderr))]...)
	return len(text), nil
}

func (c *child) Stdout() io.ReadCloser         { return c.stdout }
func (*child) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (c *child) Name() string                  { return c.cmd.Path }
func (c *child) ID() string                    { return strconv.Itoa(c.cmd.Process.Pid) }
func (*child) Diagnose(context.Context) string { return "" }

func (*child) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
