package guestproc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/guest/confine"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/watchdog"
)

// Launch is a box that has not started yet, for a backend to configure.
type Launch struct {
	Setup wire.Setup
	Attr  *syscall.SysProcAttr
	// Watched is true when there is no cgroup.
	Watched bool

	box    *Box
	cmd    *exec.Cmd
	stderr *core.Capture
	// opened are needed only until the guest has started.
	opened []*os.File
}

// Pass hands a file to the guest, and returns its descriptor there.
func (l *Launch) Pass(file *os.File) int {
	l.cmd.ExtraFiles = append(l.cmd.ExtraFiles, file)
	return 2 + len(l.cmd.ExtraFiles)
}

// Start makes a box, and returns once its guest responds.
func (l *Launcher) Start(ctx context.Context, spec core.BoxSpec, configure func(*Launch) error) (*Box, error) {
	guest, err := os.Open(l.guest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, core.Errorf(core.ErrUnavailable, "sandbox-guest is missing (%w): install it beside sandbox", err)
	}
	if err != nil {
		return nil, err
	}
	if err := l.findCgroups(); err != nil {
		_ = guest.Close()
		return nil, err
	}

	launch := &Launch{Attr: &syscall.SysProcAttr{Setsid: true}, box: &Box{spec: spec}, cmd: &exec.Cmd{}, stderr: core.NewCapture(core.KiB)}
	// The box's user may have no access to the guest's folder, but it needs none to use the descriptor.
	launch.cmd.Path = fmt.Sprintf("/proc/self/fd/%d", launch.Pass(guest))
	if err = cmp.Or(launch.limitMemory(l), launch.chooseCPUs(), launch.connect(), launch.connectForks(l)); err == nil {
		err = configure(launch)
	}
	if err == nil {
		err = launch.start()
	}
	if err == nil {
		err = launch.mapUser()
	}
	for _, file := range slices.Concat(launch.cmd.ExtraFiles, launch.opened) {
		_ = file.Close()
	}
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _ = launch.box.Close() })
		err = link.AwaitHello(launch.box)
		stop()
	}
	if err != nil {
		_ = launch.box.Close()
		if stderr := strings.TrimSpace(launch.stderr.String()); stderr != "" {
			cause, _, _ := strings.Cut(stderr, "\n\n") // a crash's stack follows
			err = errors.New(core.Printable(cause))
		} else if errors.Is(err, link.ErrLost) {
			// A guest reports any step that the kernel refuses. This one was killed, so the backend may still work.
			err = core.Errorf(core.ErrTransient, "can't make a box: %w", err)
		}
		return nil, err
	}
	return launch.box, nil
}

func (l *Launch) start() error {
	setup, err := json.Marshal(l.Setup)
	if err != nil {
		return err
	}
	l.cmd.Args, l.cmd.Env = []string{"sandbox-guest", string(setup)}, []string{"GOMAXPROCS=2"}
	l.cmd.Dir, l.cmd.Stderr, l.cmd.SysProcAttr = "/", l.stderr, l.Attr
	if l.box.releaseThread, err = startOnOwnThread(l.cmd); err != nil {
		return err
	}
	l.box.guest, l.box.root, l.box.sharedHost = l.cmd, l.Setup.Root, l.Setup.Confinement.SharedHost
	l.box.firstPID = l.cmd.Process.Pid
	return nil
}

func (l *Launch) limitMemory(b *Launcher) (err error) {
	if b.cgroups == nil {
		l.Watched = true
		l.Setup.Confinement.WatchedMemory = int64(l.box.spec.Resources.Memory)
		return watchdog.Supported()
	}
	if l.box.spec.Forks != nil {
		// Its forks' namespaces and files would be charged to its cgroup, so the watchdog meters the parent's start.
		return watchdog.Supported()
	}
	if l.box.cgroup, err = b.cgroups.New(l.box.spec.Resources); err != nil {
		return err
	}
	cgroupFiles, err := l.box.cgroup.Doors()
	for _, file := range cgroupFiles {
		if b.cgroups.Version == 1 {
			l.Setup.Confinement.CgroupFDs = append(l.Setup.Confinement.CgroupFDs, l.Pass(file))
		} else {
			l.opened = append(l.opened, file)
			l.Attr.UseCgroupFD, l.Attr.CgroupFD = true, int(file.Fd())
		}
	}
	return err
}

func (l *Launch) chooseCPUs() (err error) {
	l.Setup.Confinement.CPUs, err = confine.ChooseCPUs(l.box.spec.Resources.CPUs)
	return err
}

func (l *Launch) connect() error {
	host, guestEnd, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return err
	}
	l.box.File, l.cmd.Stdin, l.cmd.Stdout = host, guestEnd, guestEnd
	l.opened = append(l.opened, guestEnd)
	return nil
}
