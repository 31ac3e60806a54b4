package pluginhost

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"sandbox/core"
	"sandbox/core/sdk"
	"sandbox/core/sdk/pluginpb"
)

const startTimeout = 10 * time.Second

// badHandshakes are go-plugin's messages for a program that does not speak our protocol.
var badHandshakes = []string{"incompatible", "unrecognized", "unsupported", "error parsing"}

// Process is a running plugin.
type Process struct {
	pluginpb.PluginClient
	conn  io.Closer
	child *child
}

// Start verifies the file, runs it and connects to it. The context bounds only the start.
func (e Executable) Start(ctx context.Context) (*Process, error) {
	if err := e.Verify(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	p := &Process{child: &child{starting: ctx, exited: make(chan struct{})}}
	err := p.connect(e.Path)
	if err == nil {
		return p, nil
	}
	p.End()
	return nil, p.explainFailure(ctx, err)
}

// explainFailure blames the plugin only where the plugin is known to be at fault.
func (p *Process) explainFailure(ctx context.Context, err error) error {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	kind, fix := core.ErrUnavailable, ""
	switch {
	case errors.Is(err, core.ErrTransient):
		return err
	case errors.Is(err, syscall.ETXTBSY):
		return core.Errorf(core.ErrTransient, "is still being written: try again once the copy is complete")
	case errors.Is(ctx.Err(), context.Canceled):
		return fmt.Errorf("did not start: %w", ctx.Err())
	case ctx.Err() != nil:
		cause = fmt.Sprintf("no handshake within %s", startTimeout)
	case strings.Contains(err.Error(), "Failed to read any lines"), strings.Contains(cause, "exited before"):
		cause = "it ended before its handshake: " + p.child.cmd.ProcessState.String()
		if p.wasKilled() {
			kind = core.ErrTransient
		}
	case errors.Is(err, syscall.ENOEXEC), slices.ContainsFunc(badHandshakes, func(words string) bool { return strings.Contains(strings.ToLower(cause), words) }):
		fix = fmt.Sprintf(": replace it with one built for protocol %d, or remove it", sdk.ProtocolVersion)
	}
	cause = fmt.Sprintf("%.200s", core.Printable(strings.TrimSpace(cause)))
	return cmp.Or(core.AsShortage("did not start", errors.New(cause+p.StderrSummary())), core.Errorf(kind, "did not start (%s)%s%s", cause, p.StderrSummary(), fix))
}

// wasKilled may be called only after the process has exited.
func (p *Process) wasKilled() bool {
	status, ok := p.child.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == syscall.SIGKILL
}

func (p *Process) connect(path string) error {
	socketDir, err := makeSocketDir()
	if err != nil {
		return core.TempDirError("did not start, because its socket can't be made", err)
	}
	// The connection outlives its socket's name, so a host that is killed later leaves nothing behind.
	var innerDir string
	defer func() {
		_ = os.Remove(innerDir) // unlike RemoveAll, this works in a shortage of open files
		removeSocketDir(socketDir)
	}()
	protocol, err := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  sdk.Handshake,
		Plugins:          sdk.PluginSet(nil),
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		GRPCDialOptions:  []grpc.DialOption{grpc.WithStaticStreamWindowSize(sdk.WindowBytes), grpc.WithStaticConnWindowSize(sdk.WindowBytes)},
		SkipHostEnv:      true,
		Logger:           hclog.NewNullLogger(),
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: socketDir},
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, dir string) (runner.Runner, error) {
			innerDir = dir
			return p.child, p.child.prepare(path, spec.Env)
		},
	}).Client()
	if err != nil {
		return err
	}
	conn := protocol.(*goplugin.GRPCClient).Conn
	p.conn, p.PluginClient = conn, pluginpb.NewPluginClient(conn)
	for state := conn.GetState(); state != connectivity.Ready; state = conn.GetState() {
		if state != connectivity.Connecting || !conn.WaitForStateChange(p.child.starting, state) {
			return errors.New("no gRPC server answers at the address in its handshake")
		}
	}
	if !p.child.markStarted() {
		return p.child.starting.Err()
	}
	return nil
}

// End kills the process, which has no state to lose.
func (p *Process) End() {
	if p.conn != nil {
		_ = p.conn.Close()
	}
	if p.child.cmd != nil && p.child.cmd.Process != nil {
		_ = p.child.Kill(context.Background())
		<-p.child.exited
	}
}

// CloseStdin closes the process's stdin, as its host's exit would. The channel closes once it has exited.
func (p *Process) CloseStdin() <-chan struct{} {
	_ = p.child.stdin.Close()
	return p.child.exited
}

// StderrSummary returns a clause that quotes the first line of the process's stderr, or "". A panic names its cause there.
func (p *Process) StderrSummary() string {
	p.child.mu.Lock()
	defer p.child.mu.Unlock()
	line, _, _ := bytes.Cut(bytes.TrimSpace(p.child.stderr), []byte("\n"))
	if len(line) == 0 {
		return ""
	}
	return fmt.Sprintf(", saying %q", line)
}
