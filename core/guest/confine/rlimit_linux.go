package confine

import (
	"errors"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

const (
	maxOpenFiles = 4096
	// noCoreDump is too small for a file. Unlike zero, it also keeps the kernel from piping a dump to a program of the host's.
	noCoreDump = 1
)

// setLimits applies to the guest too, so its process limit leaves room for threads that it may yet need.
func setLimits(c wire.Confinement) error {
	err := lower(unix.RLIMIT_CORE, noCoreDump)
	if !c.MayFork { // see LimitParent
		err = errors.Join(err, lower(unix.RLIMIT_NOFILE, maxOpenFiles))
	}
	if c.Processes > 0 {
		err = errors.Join(err, lower(unix.RLIMIT_NPROC, uint64(c.Processes+wire.GuestThreads)))
	}
	if c.MaxFileSize > 0 {
		err = errors.Join(err, lower(unix.RLIMIT_FSIZE, uint64(c.MaxFileSize)))
	}
	if c.WatchedMemory > 0 {
		// A backstop for a watchdog that is slow to wake. Runtimes reserve far more than they touch, hence the slack.
		err = errors.Join(err, lower(unix.RLIMIT_DATA, uint64(2*c.WatchedMemory+2<<30)))
	}
	return err
}

// lower uses package syscall, which otherwise hands children the limit on open files that the guest began with.
func lower(resource int, limit uint64) error {
	var current syscall.Rlimit
	if err := syscall.Getrlimit(resource, &current); err != nil {
		return err
	}
	limit = min(limit, current.Max)
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit})
}

// tightenLimits takes the guest's spare room away from a new child, and offers the child first to the OOM killer.
// It only shields the guest: a child that is quicker, or gone, is still bound by the limits that it inherited.
func tightenLimits(pid int, c wire.Confinement) {
	if limit := uint64(c.Processes + wire.GuestThreads/2); c.Processes > 0 {
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: limit, Max: limit}, nil)
	}
	_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0)
}
