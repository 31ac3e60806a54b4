package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"

	"sandbox/core"
)

const (
	// pingTimeout leaves time for a daemon whose virtual machine was asleep.
	pingTimeout = 15 * time.Second
	// callTimeout bounds a call that moves no image.
	callTimeout = time.Minute
)

// daemon is a connection to a Docker daemon that runs Linux containers.
type daemon struct {
	*client.Client
	endpoint
	// hostsFile is set if boxes must not join any of the daemon's networks.
	hostsFile string
	isPodman  bool
	// podmanRuntime is the configured runtime, once that is known to be Podman's default.
	podmanRuntime atomic.Value
	// defaultHidesCgroup is set once the default runtime is known to be one that [hidesCgroup].
	defaultHidesCgroup atomic.Bool
	// reportsLimits is set once the daemon has said that it can enforce every limit.
	reportsLimits atomic.Bool
}

func connect(ctx context.Context) (*daemon, error) {
	found, err := discover(usualAddresses())
	if err != nil {
		return nil, err
	}
	d := &daemon{endpoint: found}
	if d.Client, err = found.newClient(); err != nil {
		return nil, core.Errorf(core.ErrUnavailable, "the Docker address %q, from %s, can't be used (%w): correct it", found.address, found.source, err)
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	ping, err := d.Ping(ctx)
	if err != nil {
		return nil, d.unreachable(err)
	}
	if ping.OSType == "windows" {
		return nil, core.Errorf(core.ErrUnavailable, "the Docker daemon at %s runs Windows containers: switch it to Linux containers, in the menu of Docker's icon in the taskbar", d.address)
	}
	d.NegotiateAPIVersionPing(ping)
	if d.isPodman, err = d.answersAsPodman(ctx); err != nil {
		return nil, d.unreachable(err)
	}
	if d.hostsFile, err = d.findHostsFile(ctx, ping.APIVersion); err != nil {
		return nil, err
	}
	return d, nil
}

func (p endpoint) newClient() (*client.Client, error) {
	if scheme, _, _ := strings.Cut(p.address, "://"); scheme != "unix" && scheme != "npipe" && scheme != "tcp" {
		return nil, errors.New("it must start with unix://, npipe:// or tcp://; reach a daemon over SSH by forwarding its socket with ssh -L")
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

func (d *daemon) unreachable(err error) error {
	where := fmt.Sprintf("the Docker daemon at %s (from %s)", d.address, d.source)
	if short := core.AsShortage("can't reach "+where, err); short != nil {
		return short
	}
	if errors.Is(err, fs.ErrPermission) {
		return core.Errorf(core.ErrUnavailable, "you have no permission to use %s: %s", where, thisMachine().howToGetAccess())
	}
	// For a refused connection, the client's message adds nothing to ours.
	if !strings.Contains(err.Error(), "Cannot connect") {
		where += " (" + reason(err) + ")"
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return core.Errorf(core.ErrTransient, "%s does not answer in time", where) // it may only be busy
	}
	if advice := thisMachine().howToStart(d.address); advice != "" {
		return core.Errorf(core.ErrUnavailable, "%s (nothing answers at %s)", advice, d.address)
	}
	return core.Errorf(core.ErrUnavailable, "%s does not answer: start it, or point DOCKER_HOST at one that runs", where)
}

// failure explains a failed call. What completes "can't ...", and fix is empty unless the cause is known.
func (d *daemon) failure(err error, what, fix string) error {
	switch {
	case err == nil || errors.Is(err, core.ErrUnavailable) || errors.Is(err, context.Canceled):
		return err
	case client.IsErrConnectionFailed(err):
		return d.unreachable(err)
	}
	what, cause := "the docker backend can't "+what, errors.New(reason(err))
	if fix != "" {
		fix = ": " + fix
	}
	return cmp.Or(core.AsShortage(what, cause), core.Errorf(core.ErrUnavailable, "%s (%w)%s", what, cause, fix))
}

// reason shortens a daemon's error to one printable line.
func reason(err error) string {
	text := strings.TrimPrefix(err.Error(), "Error response from daemon: ")
	return core.Printable(fmt.Sprintf("%.400s", strings.Join(strings.Fields(text), " ")))
}

// info asks the daemon about itself. It is too slow to call for each box.
func (d *daemon) info(ctx context.Context) (system.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	info, err := d.Info(ctx)
	return info, d.failure(err, "learn about the daemon", "")
}

// detachedContext is for a call whose effect must be known or undone, even if the caller has given up.
func detachedContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
}
