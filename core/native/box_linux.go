package native

import (
	"os"
	"os/exec"
	"sync"

	"sandbox/core"
	"sandbox/core/cgroup"
	"sandbox/core/hostfs"
	"sandbox/core/watchdog"
)

// box implements [core.Box]. Its parts are nil as far as its start failed.
type box struct {
	*os.File
	spec   core.BoxSpec
	guest  *exec.Cmd
	cgroup *cgroup.Group
	// counted is the cgroup's counters when metering last stopped.
	counted cgroup.Counters
	closing sync.Once
}

func (*box) Root() string { return boxRoot }

func (b *box) Variables() map[string]string {
	return map[string]string{"PATH": hostfs.SearchPath(b.spec.Toolchain.Executable), "TMPDIR": "/tmp"}
}

func (b *box) Meter(exceeded func()) func() core.Usage {
	if b.cgroup == nil {
		return watchdog.Watch(b.guest.Process.Pid, b.spec.Resources, exceeded)
	}
	return func() core.Usage {
		before, now := b.counted, b.cgroup.Counters()
		b.counted = now
		return core.Usage{PeakMemory: now.PeakMemory, OutOfMemory: now.OOMKills > before.OOMKills, OutOfProcesses: now.RefusedForks > before.RefusedForks}
	}
}

// Close kills the first process of the PID namespace, and with that the kernel kills the rest.
func (b *box) Close() error {
	b.closing.Do(func() {
		if b.guest != nil {
			_ = b.guest.Process.Kill()
			_ = b.guest.Wait()
		}
		_ = b.File.Close()
		if b.cgroup != nil {
			b.cgroup.Remove()
		}
	})
	return nil
}
