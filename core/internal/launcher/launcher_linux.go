package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"sandbox/core/internal/fdpass"
	"sandbox/core/internal/syscalls"
)

// The launcher and each of its forks have three streams, a control socket, and one more socket: on that, the launcher is
// asked to fork, and a fork reports to the guest and is told what to execute. The descriptors of an order come next.
const (
	controlFD          = 3
	ordersFD, statusFD = 4, 4
	Descriptors        = 5
)

// These bound the lists of calls. The kernel takes no more than 6 MiB of arguments and variables.
const maxLists, maxStart = 1 << 20, 8 << 20

// event is what a report says.
type event uintptr

const (
	ready event = iota
	exited
	ownFailed
	cloneFailed
	firstFailed
	programFailed
	startFailed
)

// report is a fork's message to the guest.
type report struct {
	event event
	// step is the index of the call that failed.
	step   uintptr
	errno  syscall.Errno
	status unix.WaitStatus
	usage  unix.Rusage
}

// Launcher is the guest's side of the launcher.
type Launcher struct {
	// first makes a clone the first process of a box, and program is for the child of that which executes the program.
	first, program []syscalls.Call
	// startAddress is where a fork receives its last calls.
	startAddress uintptr
}

// Start starts a launcher with the given descriptors, from the calling thread.
func Start(files []uintptr, clone syscalls.Call, first, program []syscalls.Call) (l *Launcher, pid int, err error) {
	if len(files) != Descriptors || slices.Min(files) < Descriptors {
		return nil, 0, errors.New("the launcher's descriptors would replace each other")
	}
	mapping, err := unix.Mmap(-1, 0, maxLists+maxStart, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, 0, err
	}
	defer unix.Munmap(mapping)                      //nolint:errcheck // it fails only for a wrong argument
	_ = unix.Madvise(mapping, unix.MADV_NOHUGEPAGE) // without it, each fork may only be slower

	m, free := (*memory)(unsafe.Pointer(&mapping[0])), mapping[os.Getpagesize():maxLists]
	place := func(calls []syscalls.Call) *header {
		at := unsafe.Pointer(&free[0])
		data := layOut(uintptr(at), calls)
		free = free[len(data):]
		copy(unsafe.Slice((*byte)(at), len(data)), data)
		return (*header)(at)
	}
	m.own, m.first, m.program = place(ownCalls(files)), place(first), place(program)
	m.start, m.maxStart, m.cloneFlags = (*header)(unsafe.Pointer(&mapping[maxLists])), maxStart, uintptr(clone.Args[0].(int))
	m.text = unix.Iovec{Base: &mapping[os.Getpagesize()-1], Len: 1}
	m.order = unix.Msghdr{Iov: &m.text, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&m.attached))}

	started, errno := m.fork()
	if errno != 0 {
		return nil, 0, errno
	}
	return &Launcher{first: first, program: program, startAddress: uintptr(unsafe.Pointer(m.start))}, int(started), nil
}

// ownCalls leave the launcher nothing of the guest's but memory, and end with an interpreter's first message.
func ownCalls(files []uintptr) (calls []syscalls.Call) {
	for fd, file := range files {
		calls = append(calls, syscalls.New("take a stream", unix.SYS_DUP3, int(file), fd))
	}
	const lastSignal, isReady = 64, "5\nready"
	for signal := 1; signal <= lastSignal; signal++ {
		calls = append(calls, syscalls.New("drop a handler", unix.SYS_RT_SIGACTION, signal, make([]byte, 32), 0, 8).Optional())
	}
	return append(calls,
		syscalls.New("close the guest's descriptors", unix.SYS_CLOSE_RANGE, Descriptors, -1),
		syscalls.New("start a process group", unix.SYS_SETPGID),
		syscalls.New("show its memory", unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 1),
		syscalls.New("say that it is ready", unix.SYS_WRITE, controlFD, isReady, len(isReady)))
}

// AwaitFork returns the process that says it is ready, on a socket that [fdpass.AskForSenders] has prepared.
func (l *Launcher) AwaitFork(status *os.File) (pid int, err error) {
	var r report
	message, err := fdpass.Receive(status, bytesOf(&r))
	fdpass.Close(message.FDs)
	switch {
	case err != nil || len(message.Data) != len(bytesOf(&r)):
		return 0, errors.New("the launcher did not fork")
	case r.event == ready:
		return message.Sender, nil
	case r.event == firstFailed:
		return 0, fmt.Errorf("a fork could not %s: %w", l.first[r.step].Purpose, r.errno)
	case r.event == programFailed:
		return 0, fmt.Errorf("a fork could not %s: %w", l.program[r.step].Purpose, r.errno)
	}
	return 0, fmt.Errorf("the launcher could not fork: %w", r.errno)
}

// Execute has a fork become the program. [AwaitExit] reports a failure of the call itself.
func (l *Launcher) Execute(status *os.File, dir string, argv, variables []string, keepControl bool) error {
	if slices.ContainsFunc(slices.Concat(argv, variables), func(text string) bool { return strings.Contains(text, "\x00") }) {
		return unix.EINVAL
	}
	firstClosed := controlFD
	if keepControl {
		firstClosed++
	}
	data := layOut(l.startAddress, []syscalls.Call{
		syscalls.New("enter its folder", unix.SYS_CHDIR, dir),
		syscalls.New("close its sockets", unix.SYS_CLOSE_RANGE, firstClosed, -1, unix.CLOSE_RANGE_CLOEXEC),
		syscalls.New("execute it", unix.SYS_EXECVE, argv[0], argv, variables),
	})
	if len(data) > maxStart {
		return unix.E2BIG
	}
	_, _ = status.Write(data) // AwaitExit reports a fork that has ended
	return nil
}

// AwaitExit waits until the program has ended, with all that it started. The error is a [syscall.Errno] if the program
// could not be executed.
func AwaitExit(status io.Reader) (unix.WaitStatus, unix.Rusage, error) {
	var r report
	if _, err := io.ReadFull(status, bytesOf(&r)); err != nil {
		return 0, r.usage, io.ErrUnexpectedEOF
	}
	if r.event != exited {
		return 0, r.usage, r.errno
	}
	return r.status, r.usage, nil
}
