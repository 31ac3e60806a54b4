package confine

import (
	"slices"
	"strings"
	"unsafe"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

const namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// refusal fails a system call when all its tests hold. Refusals come before the list of allowed calls.
type refusal struct {
	syscall uint32
	errno   unix.Errno
	when    []test
}

// test looks at the low half of an argument, which is all that the kernel reads of the arguments tested here.
type test struct {
	argument uint32
	is       bpf.JumpTest
	value    uint32
}

func refusals() []refusal {
	return []refusal{
		{unix.SYS_CLONE, unix.EPERM, []test{{0, bpf.JumpBitsSet, namespaceFlags}}},
		{unix.SYS_UNSHARE, unix.EPERM, nil},
		{unix.SYS_SCHED_SETAFFINITY, unix.EPERM, nil},
		{unix.SYS_IOCTL, unix.EPERM, []test{{1, bpf.JumpEqual, unix.TIOCSTI}}},
		{unix.SYS_IOCTL, unix.EPERM, []test{{1, bpf.JumpEqual, unix.TIOCSETD}}},
		// Other families are a large attack surface, and some, such as vsock, ignore network namespaces.
		{unix.SYS_SOCKET, unix.EAFNOSUPPORT, noneOf(0, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)},
		{unix.SYS_SOCKET, unix.EPROTONOSUPPORT, noneOf(2, 0, unix.IPPROTO_TCP, unix.IPPROTO_UDP)},
		{unix.SYS_SOCKET, unix.EPROTONOSUPPORT, append(noneOf(2, unix.NETLINK_ROUTE), test{0, bpf.JumpEqual, unix.AF_NETLINK})},
		{unix.SYS_SOCKETPAIR, unix.EAFNOSUPPORT, noneOf(0, unix.AF_UNIX)},
		// Copying a file with its attributes expects this answer from a file system that has none.
		{unix.SYS_SETXATTR, unix.ENOTSUP, nil},
		{unix.SYS_LSETXATTR, unix.ENOTSUP, nil},
		{unix.SYS_FSETXATTR, unix.ENOTSUP, nil},
		{unix.SYS_REMOVEXATTR, unix.ENOTSUP, nil},
		{unix.SYS_LREMOVEXATTR, unix.ENOTSUP, nil},
		{unix.SYS_FREMOVEXATTR, unix.ENOTSUP, nil},
	}
}

func noneOf(argument uint32, values ...uint32) []test {
	tests := make([]test, len(values))
	for i, value := range values {
		tests[i] = test{argument, bpf.JumpNotEqual, value}
	}
	return tests
}

func (r refusal) assemble() []bpf.Instruction {
	const numberOffset, argumentsOffset = 0, 16
	left := uint8(2*len(r.when) + 1)
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: r.syscall, SkipFalse: left},
	}
	for _, t := range r.when {
		left -= 2
		program = append(program,
			bpf.LoadAbsolute{Off: argumentsOffset + 8*t.argument, Size: 4},
			bpf.JumpIf{Cond: t.is, Val: t.value, SkipFalse: left})
	}
	return append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(r.errno)})
}

func assembleFilter(c wire.Confinement) ([]bpf.Instruction, error) {
	machine, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	names := strings.Fields(allowedSyscalls)
	if c.WatchedMemory == 0 {
		names = append(names, strings.Fields(unmappedMemorySyscalls)...)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		_, exists := machine.SyscallNames[name]
		return !exists
	})
	policy := seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls:      []seccomp.SyscallGroup{{Names: names, Action: seccomp.ActionAllow}},
	}
	allowList, err := policy.Assemble()
	if err != nil {
		return nil, err
	}
	// The library's default can only be EPERM.
	allowList[len(allowList)-1] = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}

	var program []bpf.Instruction
	for _, r := range refusals() {
		program = append(program, r.assemble()...)
	}
	return append(program, allowList...), nil
}

func filterSyscalls(c wire.Confinement) error {
	program, err := assembleFilter(c)
	if err != nil {
		return err
	}
	raw, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	filter := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return errno
	}
	return nil
}
