package confine

import (
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// denyRule makes a system call fail when all of its checks match. Deny rules are evaluated before the allow list.
type denyRule struct {
	syscalls []uint32
	errno    unix.Errno
	when     []argumentCheck
}

// argumentCheck looks at the low half of an argument, which is all that the kernel reads of the arguments tested here.
type argumentCheck struct {
	argument uint32
	is       bpf.JumpTest
	value    uint32
}

func denyRules() []denyRule {
	const fSetDeleg = 1040
	return []denyRule{
		{[]uint32{unix.SYS_CLONE}, unix.EPERM, []argumentCheck{{0, bpf.JumpBitsSet, namespaceFlags}}},
		{[]uint32{unix.SYS_UNSHARE}, unix.EPERM, nil},
		{[]uint32{unix.SYS_SCHED_SETAFFINITY}, unix.EPERM, nil},
		{[]uint32{unix.SYS_IOCTL}, unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, unix.TIOCSTI}}},
		{[]uint32{unix.SYS_IOCTL}, unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, unix.TIOCSETD}}},
		// A lease or a delegation makes others wait to open the file. It needs only ownership, even on a read-only mount.
		{[]uint32{unix.SYS_FCNTL}, unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, unix.F_SETLEASE}}},
		{[]uint32{unix.SYS_FCNTL}, unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, fSetDeleg}}},
		// Other families are a large attack surface, and some, such as vsock, ignore network namespaces.
		{[]uint32{unix.SYS_SOCKET}, unix.EAFNOSUPPORT, noneOf(0, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)},
		{[]uint32{unix.SYS_SOCKET}, unix.EPROTONOSUPPORT, noneOf(2, 0, unix.IPPROTO_TCP, unix.IPPROTO_UDP)},
		{[]uint32{unix.SYS_SOCKET}, unix.EPROTONOSUPPORT, append(noneOf(2, unix.NETLINK_ROUTE), argumentCheck{0, bpf.JumpEqual, unix.AF_NETLINK})},
		{[]uint32{unix.SYS_SOCKETPAIR}, unix.EAFNOSUPPORT, noneOf(0, unix.AF_UNIX)},
		// Copying a file with its attributes expects this answer from a file system that has none.
		{[]uint32{unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR}, unix.ENOTSUP, nil},
	}
}

// sharedHostDenyRules block what Landlock still allows a process that has the user's id and no namespaces.
func sharedHostDenyRules(landlock int) []denyRule {
	const socketType, terminalRequests = 0xf &^ (unix.SOCK_STREAM | unix.SOCK_SEQPACKET), 0x5400
	const fSetOwnEx = 15
	denyRules := []denyRule{
		{[]uint32{unix.SYS_SOCKET, unix.SYS_BIND, unix.SYS_CONNECT, unix.SYS_LISTEN}, unix.EACCES, nil},
		// Half of a datagram pair could send to any socket that has a path.
		{[]uint32{unix.SYS_SOCKETPAIR}, unix.EACCES, []argumentCheck{{1, bpf.JumpBitsSet, socketType}}},
		// The process group is how the guest finds every process.
		{[]uint32{unix.SYS_SETSID, unix.SYS_SETPGID}, unix.EPERM, nil},
		// These reach the user's other processes.
		{[]uint32{unix.SYS_PRLIMIT64}, unix.EPERM, noneOf(0, 0)},
		{[]uint32{unix.SYS_SETPRIORITY}, unix.EPERM, noneOf(0, unix.PRIO_PROCESS)},
		{[]uint32{unix.SYS_SETPRIORITY}, unix.EPERM, noneOf(1, 0)},
		{[]uint32{unix.SYS_FCNTL}, unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, unix.F_SETOWN}}},
		{[]uint32{unix.SYS_FCNTL}, unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, fSetOwnEx}}},
		// These reach the user's other files. Success without effect lets copying and unpacking work.
		{append([]uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT}, legacySetAttributes...), 0, nil},
		{[]uint32{unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR, unix.SYS_FLISTXATTR}, unix.ENOTSUP, nil},
		{append([]uint32{unix.SYS_INOTIFY_INIT1}, legacyInotify...), unix.ENOSYS, nil},
		{[]uint32{unix.SYS_IOCTL}, unix.ENOTTY, []argumentCheck{{1, bpf.JumpLessThan, terminalRequests}}},
		{[]uint32{unix.SYS_IOCTL}, unix.ENOTTY, []argumentCheck{{1, bpf.JumpGreaterThan, terminalRequests | 0xff}}},
		// Landlock lets any file be opened for neither reading nor writing, which is enough to control a terminal.
		// A filter can't read openat2's flags.
		{legacyOpen, unix.EACCES, opensWithoutAccess(1)},
		{[]uint32{unix.SYS_OPENAT}, unix.EACCES, opensWithoutAccess(2)},
		{[]uint32{unix.SYS_OPENAT2}, unix.ENOSYS, nil},
		// This can use disk space faster than the watchdog measures it.
		{[]uint32{unix.SYS_FALLOCATE}, unix.ENOTSUP, nil},
	}
	if landlock < LandlockScopes {
		denyRules = append(denyRules,
			denyRule{[]uint32{unix.SYS_KILL}, unix.EPERM, noneOf(0, 0)},
			denyRule{[]uint32{unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PIDFD_SEND_SIGNAL}, unix.EPERM, nil})
	}
	return denyRules
}

func opensWithoutAccess(flags uint32) []argumentCheck {
	return []argumentCheck{{flags, bpf.JumpBitsSet, unix.O_WRONLY}, {flags, bpf.JumpBitsSet, unix.O_RDWR}}
}

func noneOf(argument uint32, values ...uint32) []argumentCheck {
	tests := make([]argumentCheck, len(values))
	for i, value := range values {
		tests[i] = argumentCheck{argument, bpf.JumpNotEqual, value}
	}
	return tests
}
