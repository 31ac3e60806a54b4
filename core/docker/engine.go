package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"

	"sandbox/core"
)

const (
	// pingTimeout leaves time for an engine whose virtual machine was asleep.
	pingTimeout = 15 * time.Second
	// callTimeout bounds a call that moves no image.
	callTimeout = time.Minute
)

// engine is a Linux engine that has answered.
type engine struct {
	*client.Client
	endpoint
	// hostsFile is set for an engine whose networks boxes must keep off.
	hostsFile string
}

func connect(ctx context.Context) (*engine, error) {
	found, err := discover(usualAddresses())
	if err != nil {
		return nil, err
	}
	e := &engine{endpoint: found}
	if e.Client, err = found.newClient(); err != nil {
		return nil, core.Errorf(core.ErrUnavailable, "the Docker address %q, from %s, can't be used (%w): correct it", found.address, found.source, err)
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	ping, err := e.Ping(ctx)
	if err != nil {
		return nil, e.unreachable(err)
	}
	if ping.OSType == "windows" {
		return nil, core.Errorf(core.ErrUnavailable, "the Docker engine at %s runs Windows containers: switch it to Linux containers", e.address)
	}
	e.NegotiateAPIVersionPing(ping)
	if e.hostsFile, err = e.findHostsFile(ctx, ping.APIVersion); err != nil {
		return nil, err
	}
	return e, nil
}

func (p endpoint) newClient() (*client.Client, error) {
	if scheme, _, _ := strings.Cut(p.address, "://"); scheme != "unix" && scheme != "npipe" && scheme != "tcp" {
		return nil, errors.New("it must start with unix://, npipe:// or tcp://; reach an engine over SSH by forwarding its socket with ssh -L")
	}
	var options []client.Opt
	if p.tls != nil {
		config, err := tlsconfig.Client(*p.tls)
		if err != nil {
			return nil, err
		}
		options = append(options, client.WithHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: config}, CheckRedirect: client.CheckRedirect}))
	}
	return client.NewClientWithOpts(append(options, client.WithHost(p.address), client.WithAPIVersionNegotiation())...)
}

func (e *engine) unreachable(err error) error {
	where := fmt.Sprintf("the Docker engine at %s (from %s)", e.address, e.source)
	if short := core.AsShortage("can't reach "+where, err); short != nil {
		return short
	}
	if errors.Is(err, fs.ErrPermission) {
		return core.Errorf(core.ErrUnavailable, "you have no permission to use %s: join the group that owns its socket, usually docker, and log in again, or use a rootless engine", where)
	}
	// The client's words for a refused connection only repeat ours.
	if !strings.Contains(err.Error(), "Cannot connect") {
		where += " (" + reason(err) + ")"
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return core.Errorf(core.ErrTransient, "%s does not answer in time", where) // it may only be busy
	}
	return core.Errorf(core.ErrUnavailable, "%s does not answer: start it, or point DOCKER_HOST at one that runs", where)
}

// failure explains a failed call. What completes "can't ...", and fix is empty unless the cause is known.
func (e *engine) failure(err error, what, fix string) error {
	switch {
	case err == nil || errors.Is(err, core.ErrUnavailable) || errors.Is(err, context.Canceled):
		return err
	case client.IsErrConnectionFailed(err):
		return e.unreachable(err)
	}
	what, cause := "the docker backend can't "+what, errors.New(reason(err))
	if fix != "" {
		fix = ": " + fix
	}
	return cmp.Or(core.AsShortage(what, cause), core.Errorf(core.ErrUnavailable, "%s (%w)%s", what, cause, fix))
}

// reason makes an engine's words fit in one line of ours.
func reason(err error) string {
	text := strings.TrimPrefix(err.Error(), "Error response from daemon: ")
	return core.Printable(fmt.Sprintf("%.400s", strings.Join(strings.Fields(text), " ")))
}

// describe is too slow to ask for each box.
func (e *engine) describe(ctx context.Context) (system.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	info, err := e.Info(ctx)
	return info, e.failure(err, "learn about the engine", "")
}

// examine refuses an engine that can't hold every limit.
func (e *engine) examine(ctx context.Context) (system.Info, error) {
	info, err := e.describe(ctx)
	if err != nil {
		return info, err
	}
	return info, abilities{memory: info.MemoryLimit, swap: info.SwapLimit, cpu: info.CPUCfsQuota, processes: info.PidsLimit}.check()
}

// abilities are the limits that an engine holds.
type abilities struct{ memory, swap, cpu, processes bool }

func (a abilities) check() error {
	var lacking []string
	for _, limit := range []struct {
		name string
		held bool
	}{{"memory", a.memory}, {"swap", a.swap}, {"CPU", a.cpu}, {"processes", a.processes}} {
		if !limit.held {
			lacking = append(lacking, limit.name)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return core.Errorf(core.ErrUnavailable, "the Docker engine can't limit %s: run it on cgroup v2, and if it is rootless have systemd delegate the cpu, memory and pids controllers",
		strings.Join(lacking, " or "))
}

// lasting is for a call whose effect must be known or undone, even if the caller has given up.
func lasting(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
}
