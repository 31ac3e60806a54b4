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
	// Image gives the user's image for a language, and Runtime the user's runtime. Either may be empty.
	Image   func(*core.Description) string
	Runtime func() string
	// Notice tells the user of something slow.
	Notice func(string)
}

// Backend implements [core.Backend] and [core.Fetcher].
type Backend struct {
	options Options

	connecting sync.Mutex
	connected  *engine

	// bases holds each *base by its image's id.
	bases sync.Map
	// making holds a lock for each image that was pulled or derived.
	making    sync.Map
	lastImage atomic.Value

	sweeping   sync.Once
	background sync.WaitGroup
}

var (
	_ core.Backend = (*Backend)(nil)
	_ core.Fetcher = (*Backend)(nil)
)

// New makes the backend. It looks for no engine until one is needed.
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

// engine remembers only success, so a server finds an engine that is started after it.
func (b *Backend) engine(ctx context.Context) (e *engine, err error) {
	b.connecting.Lock()
	defer b.connecting.Unlock()
	if b.connected == nil {
		b.connected, err = connect(ctx)
	}
	return b.connected, err
}

// lock keeps the boxes of one process from making the same image side by side.
func (b *Backend) lock(ctx context.Context, image string) (unlock func(), err error) {
	entry, _ := b.making.LoadOrStore(image, make(chan struct{}, 1))
	turn := entry.(chan struct{})
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Probe implements [core.Backend]. It starts no container, as that could take an image that is not there yet.
func (b *Backend) Probe(ctx context.Context, resources core.Resources) ([]core.Enforcement, error) {
	e, err := b.engine(ctx)
	if err != nil {
		return nil, err
	}
	info, err := e.examine(ctx)
	if err != nil {
		return nil, err
	}
	runtime := b.options.Runtime()
	if runtime == "" {
		runtime = info.DefaultRuntime
	} else if _, known := info.Runtimes[runtime]; !known {
		return nil, core.Errorf(core.ErrUnavailable, "the Docker engine has no runtime %q: install it there, or set runtime under [docker] in config.toml to one of %s",
			runtime, strings.Join(slices.Sorted(maps.Keys(info.Runtimes)), ", "))
	}
	if _, err := b.guestFor(info.Architecture); err != nil {
		return nil, err
	}
	cgroup := "the container's cgroup"
	files, shared := splitDisk(resources.Disk)
	return []core.Enforcement{
		{What: "isolation", How: fmt.Sprintf("a %s container on engine %s at %s, with no network and a read-only root; seccomp", runtime, info.ServerVersion, e.address)},
		{What: "privileges", How: "no capabilities, no new privileges; code is user " + boxUser},
		{What: "memory", How: cgroup + ", without swap"},
		{What: "processes", How: cgroup},
		{What: "cpu", How: "a quota in " + cgroup},
		{What: "disk", How: fmt.Sprintf("a tmpfs of %s for the box's folders and /tmp, and one of %s for /dev/shm", files, shared)},
	}, nil
}
