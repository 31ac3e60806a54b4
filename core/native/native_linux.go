package native

import (
	"context"
	"fmt"
	"os"
	"sync"

	"sandbox/core"
	"sandbox/core/cgroup"
	"sandbox/core/guest/confine"
	"sandbox/core/janitor"
	"sandbox/core/watchdog"
)

// Backend implements [core.Backend].
type Backend struct {
	options Options

	prepare sync.Once
	// Without cgroups, noCgroups says why and the watchdog stands in.
	cgroups   *cgroup.Parent
	noCgroups error
	janitor   *janitor.Janitor
}

// New touches nothing until the first box.
func New(options Options) *Backend { return &Backend{options: options} }

// Name implements [core.Backend].
func (*Backend) Name() string { return Name }

// Toolchain implements [core.Backend].
func (b *Backend) Toolchain(ctx context.Context, language *core.Description) (core.Toolchain, error) {
	return b.options.Toolchains.Find(ctx, language)
}

func (b *Backend) findCgroups() {
	parent, err := cgroup.Own()
	if err == nil {
		b.janitor, err = janitor.Start(b.options.Guest, parent.Prefixes())
	}
	if b.noCgroups = err; err == nil {
		b.cgroups = parent
	}
}

// Probe implements [core.Backend].
func (b *Backend) Probe(ctx context.Context, resources core.Resources) ([]core.Enforcement, error) {
	box, err := b.Start(ctx, core.BoxSpec{Resources: resources})
	if err != nil {
		return nil, err
	}
	_ = box.Close()

	memory := fmt.Sprintf("a watchdog that adds up resident memory every %s, so a burst can overshoot (%v; for a hard limit, start sandbox with "+
		"`systemd-run --user --scope -p Delegate=yes`)", watchdog.Interval, b.noCgroups)
	processes := "RLIMIT_NPROC in the box's own user namespace"
	if b.cgroups != nil {
		memory = fmt.Sprintf("a version %d cgroup", b.cgroups.Version)
		processes = memory + ", and " + processes
	}
	landlock := "no Landlock, which this kernel lacks (it is a second barrier, from Linux 5.19)"
	if version := confine.LandlockVersion(); version >= confine.MinLandlock {
		landlock = fmt.Sprintf("Landlock %d", version)
	}
	user := "your own user"
	if os.Geteuid() == 0 {
		user = fmt.Sprintf("user %d", nobody)
	}
	return []core.Enforcement{
		{What: "isolation", How: "user, mount, PID, network, IPC and UTS namespaces; seccomp; " + landlock},
		{What: "privileges", How: "no capabilities; on the host, code is " + user},
		{What: "memory", How: memory},
		{What: "processes", How: processes},
		{What: "cpu", How: "CPU affinity, which seccomp keeps code from widening"},
		{What: "disk", How: "one tmpfs of that size for every writable folder"},
	}, nil
}

// Close ends the backend, after its boxes.
func (b *Backend) Close() error {
	if b.janitor != nil {
		b.janitor.Close()
	}
	return nil
}
