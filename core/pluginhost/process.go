package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"

	"sandbox/core"
	"sandbox/core/sdk"
	"sandbox/core/sdk/pluginpb"
)

const startTimeout = 10 * time.Second

// process is a running plugin. It is go-plugin's runner too, because the stock one hands a plugin the host's stdin,
// which is an MCP server's channel.
type process struct {
	client pluginpb.PluginClient
	conn   io.Closer

	cmd            *exec.Cmd
	socketDir      string
	lifeline       io.Closer
	stdout, stderr io.ReadCloser
	waited         func() error

	mu        sync.Mutex
	complaint string
}

func launch(path string) (*process, error) {
	p := &process{}
	client := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  sdk.Handshake,
		Plugins:          sdk.PluginSet(nil),
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		SkipHostEnv:      true,
		StartTimeout:     startTimeout,
		Logger:           hclog.NewNullLogger(),
		Stderr:           p,
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: socketParent()},
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, socketDir string) (runner.Runner, error) {
			p.socketDir = socketDir
			return p, p.prepare(path, spec.Env)
		},
	})
	protocol, err := client.Client()
	var dispensed any
	if err == nil {
		p.conn = protocol.(*goplugin.GRPCClient).Conn
		dispensed, err = protocol.Dispense(sdk.PluginName)
	}
	if err != nil {
		p.end()
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("did not start (%.200s)%s", core.Printable(strings.TrimSpace(cause)), p.lastWords())
	}
	p.client = dispensed.(pluginpb.PluginClient)
	return p, nil
}

// socketParent steps around a temporary folder whose path leaves no room in a socket's address.
func socketParent() string {
	const roomLeft = 55
	if dir := os.TempDir(); len(dir) <= roomLeft || os.PathSeparator != '/' {
		return dir
	}
	return "/tmp"
}

func (p *process) prepare(path string, variables []string) error {
	p.cmd = exec.Command(path)
	// A fixed PATH lets a plugin be a script, and Windows can open no socket without SYSTEMROOT.
	p.cmd.Env = append([]string{"PATH=/usr/local/bin:/usr/bin:/bin", "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}, variables...)
	p.cmd.Dir = string(os.PathSeparator)
	p.cmd.SysProcAttr = childAttributes()
	p.waited = sync.OnceValue(p.cmd.Wait)
	var errs [3]error
	p.lifeline, errs[0] = p.cmd.StdinPipe()
	p.stdout, errs[1] = p.cmd.StdoutPipe()
	p.stderr, errs[2] = p.cmd.StderrPipe()
	return errors.Join(errs[:]...)
}

// end kills the process, which has no state to lose.
func (p *process) end() {
	if p.conn != nil {
		_ = p.conn.Close()
	}
	if p.cmd != nil && p.cmd.Process != nil {
		_ = p.cmd.Process.Kill()
		_ = p.waited()
	}
	_ = os.RemoveAll(p.socketDir)
}

// Write takes the plugin's stderr, and keeps the first line: that is where a panic names its cause.
func (p *process) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.complaint == "" {
		p.complaint = strings.TrimSpace(fmt.Sprintf("%.200s", line))
	}
	return len(line), nil
}

func (p *process) lastWords() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.complaint == "" {
		return ""
	}
	return fmt.Sprintf(", saying %q", p.complaint)
}

func (p *process) Start(context.Context) error   { return p.cmd.Start() }
func (p *process) Wait(context.Context) error    { return p.waited() }
func (p *process) Kill(context.Context) error    { return p.cmd.Process.Kill() }
func (p *process) Stdout() io.ReadCloser         { return p.stdout }
func (p *process) Stderr() io.ReadCloser         { return p.stderr }
func (p *process) Name() string                  { return p.cmd.Path }
func (p *process) ID() string                    { return strconv.Itoa(p.cmd.Process.Pid) }
func (*process) Diagnose(context.Context) string { return "" }

func (*process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
