package confine

import (
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// denyRule makes a system call fail when all of its checks match. Deny rules are evaluated before the allow list.
type denyRule struct {
	// syscalls are names with spaces between.
	syscalls string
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
	return []denyRule{
		{"clone", unix.EPERM, []argumentCheck{{0, bpf.JumpBitsSet, namespaceFlags}}},
		{"unshare", unix.EPERM, nil},
		{"sched_setaffinity", unix.EPERM, nil},
		{"ioctl", unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, unix.TIOCSTI}}},
		{"ioctl", unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, unix.TIOCSETD}}},
		// Other families are a large attack surface, and some, such as vsock, ignore network namespaces.
		{"socket", unix.EAFNOSUPPORT, noneOf(0, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)},
		{"socket", unix.EPROTONOSUPPORT, noneOf(2, 0, unix.IPPROTO_TCP, unix.IPPROTO_UDP)},
		{"socket", unix.EPROTONOSUPPORT, append(noneOf(2, unix.NETLINK_ROUTE), argumentCheck{0, bpf.JumpEqual, unix.AF_NETLINK})},
		{"socketpair", unix.EAFNOSUPPORT, noneOf(0, unix.AF_UNIX)},
		// Copying a file with its attributes expects this answer from a file system that has none.
		{"setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr", unix.ENOTSUP, nil},
	}
}

// sharedHostDenyRules block what Landlock still allows a process that has the user's id and no namespaces.
func sharedHostDenyRules(landlock int) []denyRule {
	const socketType, terminalRequests = 0xf &^ (unix.SOCK_STREAM | unix.SOCK_SEQPACKET), 0x5400
	const fSetOwnEx = 15
	denyRules := []denyRule{
		{"socket bind connect listen", unix.EACCES, nil},
		// Half of a datagram pair could send to any socket that has a path.
		{"socketpair", unix.EACCES, []argumentCheck{{1, bpf.JumpBitsSet, socketType}}},
		// The process group is how the guest finds every process.
		{"setsid setpgid", unix.EPERM, nil},
		// These reach the user's other processes.
		{"prlimit64", unix.EPERM, noneOf(0, 0)},
		{"setpriority", unix.EPERM, noneOf(0, unix.PRIO_PROCESS)},
		{"setpriority", unix.EPERM, noneOf(1, 0)},
		{"fcntl", unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, unix.F_SETOWN}}},
		{"fcntl", unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, fSetOwnEx}}},
		// These reach the user's other files. Success without effect lets copying and unpacking work.
		{"chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat", 0, nil},
		{"getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr", unix.ENOTSUP, nil},
		{"inotify_init inotify_init1", unix.ENOSYS, nil},
		{"fcntl", unix.EPERM, []argumentCheck{{1, bpf.JumpEqual, unix.F_SETLEASE}}},
		{"ioctl", unix.ENOTTY, []argumentCheck{{1, bpf.JumpLessThan, terminalRequests}}},
		{"ioctl", unix.ENOTTY, []argumentCheck{{1, bpf.JumpGreaterThan, terminalRequests | 0xff}}},
		// Landlock lets any file be opened for neither reading nor writing, which is enough to control a terminal.
		// A filter can't read openat2's flags.
		{"open", unix.EACCES, opensWithoutAccess(1)},
		{"openat", unix.EACCES, opensWithoutAccess(2)},
		{"openat2", unix.ENOSYS, nil},
		// This can use disk space faster than the watchdog measures it.
		{"fallocate", unix.ENOTSUP, nil},
	}
	if landlock < LandlockScopes {
		denyRules = append(denyRules,
			denyRule{"kill", unix.EPERM, noneOf(0, 0)},
			denyRule{"tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal", unix.EPERM, nil})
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
