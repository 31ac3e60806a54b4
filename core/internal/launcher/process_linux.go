package launcher

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// All of this file but the start of [memory.fork] runs in a copy of the guest that has no runtime. It must not allocate,
// grow the stack or store a pointer.

// memory is the start of a mapping that has the same address in the guest, the launcher and its forks.
type memory struct {
	// These are where the lists of calls are. The last arrives from the guest.
	own, first, program, start *header
	cloneFlags, maxStart       uintptr

	order    unix.Msghdr
	text     unix.Iovec
	attached [16]uint64
	report   report
}

// fork starts the launcher from the calling thread, whose confinement it inherits.
//
// Its stack is checked once, on entry. It is one long function because the linker bounds the frames of the nosplit
// functions beneath it, and those are large in a debug build.
//
//go:norace
func (m *memory) fork() (uintptr, syscall.Errno) {
	// No handler of the runtime's may run in the copy.
	all, before := ^uint64(0), uint64(0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&all)), uintptr(unsafe.Pointer(&before)), 8, 0, 0)
	if pid, errno := call(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0); pid != 0 || errno != 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&before)), 0, 8, 0, 0)
		return pid, errno
	}

	m.make(m.own, ownFailed, -1)
	for {
		m.order.Controllen = uint64(unsafe.Sizeof(m.attached))
		if size, errno := call(unix.SYS_RECVMSG, ordersFD, uintptr(unsafe.Pointer(&m.order)), 0); errno != 0 || size == 0 {
			exit(0)
		}
		pid, errno := call(unix.SYS_CLONE, m.cloneFlags, 0, 0)
		if errno != 0 {
			m.tell(Descriptors+statusFD, cloneFailed, 0, errno)
		} else if pid == 0 {
			break
		}
		_, _ = call(unix.SYS_CLOSE_RANGE, Descriptors, ^uintptr(0), 0)
	}
	m.make(m.first, firstFailed, statusFD)
	pid, errno := call(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
	if errno != 0 {
		m.tell(statusFD, cloneFailed, 0, errno)
		exit(1)
	}
	if pid != 0 {
		m.reap(pid)
	}
	m.make(m.program, programFailed, statusFD)
	m.tell(statusFD, ready, 0, 0)
	m.receiveStart()
	m.make(m.start, startFailed, statusFD)
	for {
		exit(1)
	}
}

// make makes a list's calls. At a failure it reports to the descriptor, and ends the process.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (m *memory) make(calls *header, failure event, fd int) {
	for i := range calls.count {
		c := (*rawCall)(unsafe.Add(unsafe.Pointer(calls), uintptr(headerSize)+i*uintptr(callSize)))
		_, _, errno := syscall.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], c.args[5])
		if errno != 0 && c.mayFail == 0 {
			m.tell(fd, failure, i, errno)
			exit(1)
		}
	}
}

//go:nosplit
//go:norace
func (m *memory) receiveStart() {
	for have := uintptr(0); have < uintptr(headerSize) || have < m.start.size; {
		size, errno := call(unix.SYS_READ, statusFD, uintptr(unsafe.Pointer(m.start))+have, m.maxStart-have)
		if errno != 0 || size == 0 {
			exit(1)
		}
		have += size
	}
}

// reap is the first process of a box. It reports how the program ended, once no other process is left.
//
//go:nosplit
//go:norace
func (m *memory) reap(program uintptr) {
	const anyChild = ^uintptr(0)
	if own, _ := call(unix.SYS_GETPID, 0, 0, 0); own != 1 {
		exit(1) // outside a PID namespace, the kill below would reach other boxes
	}
	// What reads these must see their end when the program closes them.
	_, _ = call(unix.SYS_CLOSE_RANGE, 0, statusFD-1, 0)
	for {
		pid, errno := call(unix.SYS_WAIT4, anyChild, uintptr(unsafe.Pointer(&m.report.status)), unix.WALL)
		if errno != 0 {
			exit(1)
		}
		if pid == program {
			break
		}
	}
	for errno := syscall.Errno(0); errno == 0; {
		_, _ = call(unix.SYS_KILL, anyChild, uintptr(unix.SIGKILL), 0)
		_, errno = call(unix.SYS_WAIT4, anyChild, 0, unix.WALL)
	}
	const children = ^uintptr(0)
	_, _ = call(unix.SYS_GETRUSAGE, children, uintptr(unsafe.Pointer(&m.report.usage)), 0)
	m.tell(statusFD, exited, 0, 0)
	exit(0)
}

//go:nosplit
//go:norace
func (m *memory) tell(fd int, what event, step uintptr, errno syscall.Errno) {
	m.report.event, m.report.step, m.report.errno = what, step, errno
	_, _ = call(unix.SYS_WRITE, uintptr(fd), uintptr(unsafe.Pointer(&m.report)), unsafe.Sizeof(m.report))
}

//go:nosplit
//go:norace
func exit(code uintptr) { _, _ = call(unix.SYS_EXIT_GROUP, code, 0, 0) }

// call takes no address of the stack's, since such an argument would not be kept alive.
//
//go:nosplit
//go:norace
func call(number, a, b, c uintptr) (uintptr, syscall.Errno) {
	result, _, errno := syscall.RawSyscall6(number, a, b, c, 0, 0, 0)
	return result, errno
}
