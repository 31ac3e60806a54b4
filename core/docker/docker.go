package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sandbox/core"
	"sandbox/core/cache"
)

// Options are a backend's parts.
type Options struct {
	// Installed is the folder that has the Linux guests.
	Installed string
	// Home is sandbox's home folder. It labels the containers.
	Home    string
	Lookups cache.Dir
	// Image returns the user's image for a language, and Runtime the user's runtime. Either may be empty.
	Image   func(*core.Description) string
	Runtime func() string
	// Notice tells the user of something slow.
	Notice func(string)
}

// Backend implements [core.Backend] and [core.Fetcher].
type Backend struct {
	options Options

	connecting sync.Mutex
	connected  *daemon

	// bases holds each *base by its image's id.
	bases sync.Map
	// imageLocks holds a lock for each image that was pulled or derived.
	imageLocks sync.Map
	lastImage  atomic.Value

	sweeping   sync.Once
	background sync.WaitGroup
}

var (
	_ core.Backend = (*Backend)(nil)
	_ core.Fetcher = (*Backend)(nil)
)

// New makes the backend. It looks for no daemon until one is needed.
func New(options Options) *Backend { return &Backend{options: options} }

// Name implements [core.Backend].
func (*Backend) Name() string { return "docker" }

// LastImage names the image that the latest box was made from.
func (b *Backend) LastImage() string {
	name, _ := b.lastImage.Load().(string)
	return name
}

// Close ends the backend, after its boxes.
func (b *Backend) Close() error {
	b.background.Wait()
	b.connecting.Lock()
	defer b.connecting.Unlock()
	if b.connected == nil {
		return nil
	}
	return b.connected.Close()
}

// daemon connects on first use. A failure is not cached, so a server finds a daemon that starts later.
func (b *Backend) daemon(ctx context.Context) (d *daemon, err error) {
	b.connecting.Lock()
	defer b.connecting.Unlock()
	if b.connected == nil {
		b.connected, err = connect(ctx)
	}
	return b.connected, err
}

// lock keeps the boxes of one process from making the same image at the same time.
func (b *Backend) lock(ctx context.Context, image string) (unlock func(), err error) {
	entry, _ := b.imageLocks.LoadOrStore(image, make(chan struct{}, 1))
	turn := entry.(chan struct{})
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Probe implements [core.Backend]. It starts no container, because that could need an image that is not there yet.
// Each box checks for itself that it has its limits.
func (b *Backend) Probe(ctx context.Context, resources core.Resources) ([]core.Enforcement, error) {
	d, err := b.daemon(ctx)
	if err != nil {
		return nil, err
	}
	info, err := d.info(ctx)
	if err != nil {
		return nil, err
	}
	runtime := b.options.Runtime()
	if err := d.checkPodmanRuntime(ctx, runtime); err != nil {
		return nil, err
	}
	if runtime == "" {
		runtime = info.DefaultRuntime
	} else if _, known := info.Runtimes[runtime]; !known {
		return nil, core.Errorf(core.ErrUnavailable, "the Docker daemon has no runtime %q: install it there, or set runtime under [docker] in config.toml to one of %s",
			runtime, strings.Join(slices.Sorted(maps.Keys(info.Runtimes)), ", "))
	}
	if hidesCgroup(runtime) {
		if err := checkReportedLimits(info); err != nil {
			return nil, err
		}
	}
	if _, err := b.guestFor(info.Architecture); err != nil {
		return nil, err
	}
	cgroup := "the container's cgroup"
	files, shared := splitDisk(resources.Disk)
	disk := fmt.Sprintf("a tmpfs of %s for the box's folders and /tmp, and one of %s for /dev/shm", files, shared)
	if d.isPodman {
		disk += "; on Podman, only the memory limit bounds the number of files"
	}
	return []core.Enforcement{
		{What: "isolation", How: fmt.Sprintf("a %s container on daemon %s at %s, with no network and a read-only root; seccomp", runtime, info.ServerVersion, d.address)},
		{What: "privileges", How: "no capabilities, no new privileges; code is user " + boxUser},
		{What: "memory", How: cgroup + ", without swap"},
		{What: "processes", How: cgroup},
		{What: "cpu", How: "a quota in " + cgroup},
		{What: "disk", How: disk},
	}, nil
}
