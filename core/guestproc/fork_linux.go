package guestproc

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/guest/confine"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/fdpass"
	"sandbox/core/procfs"
)

// forkTimeout bounds the wait for a guest that has stopped answering. It has a shorter limit of its own.
const forkTimeout = 30 * time.Second

// connectForks gives a parent's box the socket on which it is asked for forks.
func (l *Launch) connectForks(launcher *Launcher) error {
	forks := l.box.spec.Forks
	if forks == nil {
		return nil
	}
	requests, guestEnd, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	l.box.forkRequests = requests
	l.Setup.Forking = &wire.Forking{RequestFD: l.Pass(guestEnd), Shared: forks.Shared}
	if launcher.cgroups != nil {
		l.Setup.Forking.CgroupFiles = len(launcher.cgroups.Prefixes())
	}
	return nil
}

// socketPair returns the host's end, which does not block, and the guest's.
func socketPair(kind int) (host, guest *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("connect to the guest: %w", err)
	}
	_ = unix.SetNonblock(pair[0], true) // can't fail on a descriptor that was just made
	return os.NewFile(uintptr(pair[0]), "guest"), os.NewFile(uintptr(pair[1]), "host"), nil
}

// Fork makes a box from the interpreter in parent, and returns once the parent's guest has checked it.
// That takes too little time to be worth cancelling.
func (l *Launcher) Fork(parent *Box, spare bool) (*Box, error) {
	box := &Box{spec: parent.spec, root: parent.root}
	err := l.requestFork(parent, box, wire.ForkRequest{Spare: spare})
	if err == nil {
		_ = box.SetReadDeadline(time.Now().Add(forkTimeout))
		err = box.awaitFork()
	}
	if err != nil {
		if box.cgroup != nil {
			box.cgroup.Kill() // the host has no other hold on what was forked
			box.cgroup.AwaitEmpty(time.Second)
		}
		_ = box.Close()
		return nil, err
	}
	return box, nil
}

func (l *Launcher) requestFork(parent, box *Box, request wire.ForkRequest) (err error) {
	if request.CPUs, err = confine.ChooseCPUs(box.spec.Resources.CPUs); err != nil {
		return err
	}
	var guestEnd *os.File
	if box.File, guestEnd, err = socketPair(unix.SOCK_STREAM); err != nil {
		return err
	}
	passed := []*os.File{guestEnd}
	defer func() {
		for _, file := range passed {
			_ = file.Close()
		}
	}()
	if request.Files = box.spec.Forks.Launches; request.Files {
		if box.files, guestEnd, err = socketPair(unix.SOCK_SEQPACKET); err != nil {
			return err
		}
		passed = append(passed, guestEnd)
	}
	if l.cgroups != nil {
		if box.cgroup, err = l.cgroups.New(box.spec.Resources); err != nil {
			return err
		}
		files, err := box.cgroup.OpenForMove()
		if passed, request.Cgroup = append(passed, files...), box.cgroup.Name(); err != nil {
			return err
		}
	}
	var fds []int
	for _, file := range passed {
		fds = append(fds, int(file.Fd()))
	}
	message, _ := json.Marshal(request) // it holds only strings and numbers
	return fdpass.Send(parent.forkRequests, message, fds...)
}

func (b *Box) awaitFork() error {
	answer, err := fdpass.Receive(b.File, make([]byte, 300))
	if err != nil {
		return fmt.Errorf("the parent's box stopped answering (%w)", err)
	}
	if string(answer.Data) != wire.Hello || len(answer.FDs) != 1 {
		fdpass.Close(answer.FDs)
		return errors.New(core.Printable(string(answer.Data)))
	}
	b.first = os.NewFile(uintptr(answer.FDs[0]), "first")
	if b.cgroup == nil {
		if b.firstPID = int(procfs.Read(fmt.Sprint("/proc/self/fdinfo/", answer.FDs[0])).After("Pid:")); b.firstPID <= 0 {
			return errors.New("the watchdog can't find the forked box")
		}
	}
	return b.SetReadDeadline(time.Time{})
}

// endFork does not rely on the parent's guest. The kernel ends the first process of a PID namespace only after all the others.
func (b *Box) endFork() {
	defer b.first.Close()
	pidfd := int(b.first.Fd())
	_ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0)
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
