package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/confine"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/cgroupstat"
)

// container is the guest's view of a box that the Docker daemon made. It is nil in any other box.
type container struct {
	cgroup  cgroupstat.Group
	counted cgroupstat.Counters
}

// setUpContainer does the part of the set-up that the Docker daemon can't.
func setUpContainer(setup *wire.Setup) (*container, error) {
	if setup.Container == nil {
		return nil, nil
	}
	// The daemon is not asked for this, because the AppArmor profile of Docker's snap then refuses to start the guest.
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0); errno != 0 {
		return nil, fmt.Errorf("give up new privileges: %w", errno)
	}
	cgroup := cgroupstat.OfContainer()
	if err := checkLimits(setup.Container, cgroup); err != nil {
		return nil, err
	}
	err := os.Mkdir(filepath.Join(setup.Root, wire.TmpDir), 0o755)
	for name, target := range setup.Container.Links {
		link := filepath.Join(setup.Root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link))
	}
	if err != nil {
		return nil, fmt.Errorf("make the box's folders: %w", err)
	}
	// The container's CPU quota enforces the limit. The affinity keeps libraries from sizing their pools for a large
	// host.
	if setup.Confinement.CPUs, err = confine.ChooseCPUs(setup.Container.CPUs); err != nil {
		return nil, err
	}
	reserveThreads(wire.GuestThreads / 2)
	return &container{cgroup: cgroup}, nil
}

// reserveThreads has the runtime start threads now, which it then keeps. Code shares the guest's process limit, and
// the runtime dies if it needs a thread once code has taken them all.
func reserveThreads(count int) {
	var held sync.WaitGroup
	held.Add(count)
	for range count {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			held.Done()
			held.Wait()
		}()
	}
	held.Wait()
}

func (c *container) report(exit *wire.Exit) {
	if c == nil {
		return
	}
	before, now := c.counted, c.cgroup.Counters()
	c.counted = now
	exit.DiskFull = exit.DiskFull || isFull("/dev/shm")
	exit.Cgroup = wire.CgroupReport{
		OutOfMemory: now.OOMKills > before.OOMKills, OutOfProcesses: now.RefusedForks > before.RefusedForks, PeakMemory: now.PeakMemory,
	}
}
