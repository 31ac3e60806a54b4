package guestproc

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/cgroup"
	"sandbox/core/hostfs"
	"sandbox/core/watchdog"
)

// Box implements [core.Box]. After a failed start, some of its fields are nil.
type Box struct {
	*os.File
	spec  core.BoxSpec
	guest *exec.Cmd
	// releaseThread is called once the guest has exited.
	releaseThread func()
	root          string
	// sharedHost is true for a box without namespaces: its root is a folder of the host's.
	sharedHost bool

	// firstPID is that of the box's first process. For a forked box, which has no guest of its own, first is its pidfd.
	firstPID int
	first    *os.File
	// forkRequests is set for a parent's box.
	forkRequests *os.File
	// files is set for a box that receives open files.
	files *os.File

	cgroup *cgroup.Group
	// counted is the cgroup's counters when metering last stopped.
	counted cgroup.Counters
	closing sync.Once
}

// Root implements [core.Box].
func (b *Box) Root() string { return b.root }

// Variables implements [core.Box].
func (b *Box) Variables() map[string]string {
	tmp := "/tmp"
	if b.sharedHost {
		tmp = filepath.Join(b.root, "tmp")
	}
	variables := hostfs.ToolchainVariables(b.spec)
	variables["PATH"], variables["TMPDIR"] = hostfs.BoxPath(b.spec), tmp
	return variables
}

// Meter implements [core.Box].
func (b *Box) Meter(exceeded func()) func() core.Usage {
	resources := b.spec.Resources
	limits := watchdog.Limits{Processes: resources.Processes, LongLived: b.spec.Awake}
	if b.cgroup == nil {
		limits.Memory, limits.StopProcesses = resources.Memory, b.sharedHost
	}
	if b.sharedHost {
		limits.Disk, limits.Dir = resources.Disk, b.root
	}
	watched := func() core.Usage { return core.Usage{} }
	if limits.Memory > 0 || limits.Disk > 0 {
		watched = watchdog.Watch(b.firstPID, limits, exceeded)
	}
	return func() core.Usage {
		usage := watched()
		if b.cgroup != nil {
			before, now := b.counted, b.cgroup.Counters()
			b.counted = now
			usage.PeakMemory, usage.OutOfMemory, usage.OutOfProcesses = now.PeakMemory, now.OOMKills > before.OOMKills, now.RefusedForks > before.RefusedForks
		}
		return usage
	}
}

// Close implements [core.Box].
func (b *Box) Close() error {
	b.closing.Do(func() {
		_, _, _ = b.File.Close(), b.forkRequests.Close(), b.files.Close()
		if b.first != nil {
			b.endFork()
		}
		if b.guest != nil {
			b.end()
			b.releaseThread()
		}
		if b.cgroup != nil {
			b.cgroup.Remove()
		}
	})
	return nil
}

func (b *Box) end() {
	if !b.sharedHost {
		// The guest is the first process of a PID namespace, so the kernel kills the rest.
		_ = b.guest.Process.Kill()
		_ = b.guest.Wait()
		return
	}
	// The guest ends its processes when the stream closes. If it could not, they are still in its session.
	defer time.AfterFunc(30*time.Second, func() { _ = b.guest.Process.Kill() }).Stop()
	if b.guest.Wait() != nil {
		killSession(b.guest.Process.Pid)
	}
}

func killSession(session int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if sid, _ := unix.Getsid(pid); sid == session {
			if group, err := unix.Getpgid(pid); err == nil && group > 1 {
				_ = unix.Kill(-group, unix.SIGKILL)
			}
		}
	}
}
