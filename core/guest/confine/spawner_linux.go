package confine

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// ProtectSelf keeps code, which runs as the same user, out of the guest's memory and descriptors.
func ProtectSelf() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("protect the guest's memory: %w", err)
	}
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close inherited descriptors: %w", err)
	}
	return nil
}

// Spawner starts confined programs.
type Spawner interface {
	Spawn(program string, argv []string, attr *syscall.ProcAttr) (pid int, err error)
}

// Thread is the [Spawner] of a box with namespaces.
type Thread interface {
	// OnThread calls a function on the confined thread, from which programs are started.
	OnThread(call func() error) error
}

// NewSpawner gives a spawner whose programs don't run unless every restriction was applied.
func NewSpawner(confinement wire.Confinement) (Spawner, error) {
	if confinement.SharedHost {
		return newTrampoline(confinement)
	}
	s := &threadSpawner{calls: make(chan func()), confinement: confinement}
	go func() {
		runtime.LockOSThread()
		for call := range s.calls {
			call()
		}
	}()
	return s, s.OnThread(func() error { return confineThread(confinement) })
}

// threadSpawner starts programs from one confined thread, whose restrictions they inherit. Confining every thread of
// the guest would cost milliseconds. The main goroutine must be locked to the main thread, as the kernel charges
// memory to the cgroup of that one.
type threadSpawner struct {
	calls       chan func()
	confinement wire.Confinement
}

func (s *threadSpawner) OnThread(call func() error) error {
	done := make(chan error)
	s.calls <- func() { done <- call() }
	return <-done
}

func (s *threadSpawner) Spawn(program string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	err = s.OnThread(func() error {
		pid, err = syscall.ForkExec(program, argv, attr)
		return err
	})
	if err == nil {
		tightenLimits(pid, s.confinement)
	}
	return pid, err
}

func confineThread(c wire.Confinement) error {
	for _, stage := range []struct {
		name  string
		apply func(wire.Confinement) error
	}{
		{"join the cgroup", joinCgroups},
		{"set resource limits", setLimits},
		{"choose the CPUs", setAffinity},
		{"restore the timers' precision", restoreTimerSlack},
		{"drop capabilities", dropPrivileges},
		{"apply Landlock", restrictPaths},
		{"apply seccomp", filterSyscalls},
	} {
		if err := stage.apply(c); err != nil {
			return fmt.Errorf("%s: %w", stage.name, err)
		}
	}
	return nil
}

// joinCgroups moves this thread alone, which the kernel does without the lock that makes moving a process slow.
func joinCgroups(c wire.Confinement) error {
	for _, fd := range c.CgroupFDs {
		_, err := unix.Write(fd, []byte("0"))
		if err := errors.Join(err, unix.Close(fd)); err != nil {
			return err
		}
	}
	return nil
}

func setAffinity(c wire.Confinement) error {
	if len(c.CPUs) == 0 {
		return nil
	}
	var set unix.CPUSet
	for _, cpu := range c.CPUs {
		set.Set(cpu)
	}
	return unix.SchedSetaffinity(0, &set)
}

// restoreTimerSlack gives code the kernel's default, as the guest's own timers are coarser.
func restoreTimerSlack(wire.Confinement) error {
	return unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(50*time.Microsecond), 0, 0, 0)
}

func dropPrivileges(wire.Confinement) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// This ends past the last capability, or at once for a guest that has none; no_new_privs makes the set moot then.
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}
