package confine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/internal/smallfile"
	"sandbox/core/internal/syscalls"
)

// forkFlags make the first process of a new box, as a child of the guest.
const forkFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS |
	unix.CLONE_PARENT | int(unix.SIGCHLD)

// forkSyscalls are what a fork needs to confine itself, besides the clone. Its last step gives them up.
var forkSyscalls = []uint32{
	unix.SYS_MOUNT, unix.SYS_CAPSET, unix.SYS_LANDLOCK_CREATE_RULESET, unix.SYS_LANDLOCK_ADD_RULE, unix.SYS_LANDLOCK_RESTRICT_SELF, unix.SYS_SECCOMP,
}

// ForParent is the confinement of an interpreter whose forks get c. It has no capabilities either, so it can mount only in
// a namespace of its own, where the kernel keeps the host's folders read-only.
func ForParent(c wire.Confinement) wire.Confinement {
	// Landlock forbids mounting, and the kernel would count the processes of all forks against the parent's limit.
	c.Readable, c.Writable, c.Processes, c.MayFork = nil, nil, 0, true
	return c
}

// LimitParent limits the open files of a parent, and so of its forks. Its guest serves them all, and keeps the host's limit.
func LimitParent(pid int) error {
	var own unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &own); err != nil {
		return err
	}
	limit := min(maxOpenFiles, own.Max)
	return unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: limit}, nil)
}

// CloneCall starts a forked box.
func CloneCall() syscalls.Call { return syscalls.New("make the namespaces", unix.SYS_CLONE, forkFlags) }

// forkRules give the verdict to the calls that a parent has and code has not. For a fork, they come before the allow list.
func forkRules(clone, others uint32) []bpf.Instruction {
	withVerdict := func(rule []bpf.Instruction, verdict uint32) []bpf.Instruction {
		rule[len(rule)-1] = bpf.RetConstant{Val: verdict}
		return rule
	}
	program := withVerdict(denyRule{when: []argumentCheck{{0, bpf.JumpEqual, uint32(forkFlags)}}}.assemble(unix.SYS_CLONE), clone)
	for _, number := range forkSyscalls {
		program = append(program, withVerdict(denyRule{}.assemble(number), others)...)
	}
	// Another architecture gives these numbers to other calls.
	return append([]bpf.Instruction{
		bpf.LoadAbsolute{Off: architectureOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: architecture, SkipFalse: uint8(len(program))},
	}, program...)
}

// forkFilter makes the filter that a fork has inherited equal to that of a started box.
func forkFilter() []bpf.Instruction {
	program := forkRules(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM), unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))
	return append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW})
}

// ForkCalls are [confineThread] for a fork, which inherits the rest. They use the descriptors from free upwards, and close them.
func ForkCalls(c wire.Confinement, free int) ([]syscalls.Call, error) {
	var calls []syscalls.Call
	for capability := 0; unix.Prctl(unix.PR_CAPBSET_READ, uintptr(capability), 0, 0, 0) == nil; capability++ {
		calls = append(calls, syscalls.New("drop a bounding capability", unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability))
	}
	header := syscalls.Struct(unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3})
	calls = append(calls, syscalls.New("drop capabilities", unix.SYS_CAPSET, header, syscalls.Struct([2]unix.CapUserData{})))
	if len(c.Readable) > 0 {
		calls = append(calls, landlockCalls(c, free)...)
	}
	raw, err := bpf.Assemble(forkFilter())
	return append(calls, syscalls.New("apply seccomp", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, syscalls.Filter(syscalls.Struct(raw)))), err
}

func landlockCalls(c wire.Confinement, ruleset int) []syscalls.Call {
	attr := rulesetAttr(LandlockVersion())
	encoded := syscalls.Struct(attr)
	calls := []syscalls.Call{syscalls.New("make a Landlock ruleset", unix.SYS_LANDLOCK_CREATE_RULESET, encoded, len(encoded))}
	for i, path := range slices.Concat(c.Readable, c.Writable) {
		access := attr.Handled_access_fs
		if i < len(c.Readable) {
			access = readAccess
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			access &= fileAccess
		}
		calls = append(calls,
			syscalls.New("allow "+path, unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_PATH),
			syscalls.New("allow "+path, unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, syscalls.Struct(access, int32(ruleset+1+i))))
	}
	return append(calls,
		syscalls.New("make Landlock's probe", unix.SYS_SYMLINKAT, forbiddenFile, unix.AT_FDCWD, probeLink),
		syscalls.New("date Landlock's probe", unix.SYS_UTIMENSAT, unix.AT_FDCWD, probeLink, syscalls.Struct(probeTime, probeTime), unix.AT_SYMLINK_NOFOLLOW),
		syscalls.New("try without Landlock", unix.SYS_OPENAT, unix.AT_FDCWD, forbiddenFile, unix.O_WRONLY),
		syscalls.New("apply Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset),
		syscalls.New("close Landlock's descriptors", unix.SYS_CLOSE_RANGE, ruleset, -1),
		syscalls.New("try Landlock", unix.SYS_OPENAT, unix.AT_FDCWD, probeLink, unix.O_WRONLY).Optional())
}

// The kernel does not show whether a process has Landlock. So a fork opens, by way of a link, a file that only Landlock
// keeps from it. The link's access time shows that it tried, and a descriptor would show that it succeeded.
const forbiddenFile, probeLink = "/proc/self/comm", "/tmp/.landlock"

var probeTime = unix.Timespec{Sec: 1}

// CheckProbe checks that a fork has tried Landlock, and removes the link. The caller checks that it got no descriptor.
func CheckProbe(pid int, c wire.Confinement) error {
	if len(c.Readable) == 0 {
		return nil
	}
	link := "/proc/" + strconv.Itoa(pid) + "/root" + probeLink
	var stat unix.Stat_t
	if unix.Lstat(link, &stat) != nil || stat.Mtim != probeTime || stat.Atim == probeTime {
		return errors.New("it has not tried Landlock")
	}
	return unix.Unlink(link)
}

// LimitFork sets those of a forked interpreter's limits that can be set from outside.
func LimitFork(pid int, c wire.Confinement, cpus []int) error {
	limit := uint64(c.Processes + 1) // the box's first process counts too
	err := errors.Join(
		unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: limit, Max: limit}, nil),
		smallfile.Write("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", "1000"))
	if len(cpus) > 0 {
		var set unix.CPUSet
		for _, cpu := range cpus {
			set.Set(cpu)
		}
		err = errors.Join(err, unix.SchedSetaffinity(pid, &set))
	}
	if err != nil {
		return fmt.Errorf("set its limits: %w", err)
	}
	return nil
}
