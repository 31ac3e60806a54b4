package confine

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// Where a filter finds each part of a system call.
const numberOffset, architectureOffset, argumentsOffset = 0, 4, 16

func (r denyRule) assemble(syscall uint32) []bpf.Instruction {
	left := uint8(2*len(r.when) + 1)
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: syscall, SkipFalse: left},
	}
	for _, t := range r.when {
		left -= 2
		program = append(program,
			bpf.LoadAbsolute{Off: argumentsOffset + 8*t.argument, Size: 4},
			bpf.JumpIf{Cond: t.is, Val: t.value, SkipFalse: left})
	}
	return append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(r.errno)})
}

func assembleFilter(c wire.Confinement, landlock int) ([]bpf.Instruction, error) {
	if architecture == 0 {
		return nil, errors.New("there is a filter only for amd64 and arm64")
	}
	allowed := slices.Concat(allowedSyscalls, legacyAllowed)
	if c.WatchedMemory == 0 && !c.SharedHost {
		allowed = append(allowed, unmappedMemorySyscalls...)
	}
	refused := denyRules()
	if c.SharedHost {
		refused = append(sharedHostDenyRules(landlock), refused...)
	}
	var program []bpf.Instruction
	if c.MayFork {
		program = forkRules(unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ALLOW)
	}
	for _, r := range refused {
		for _, number := range r.syscalls {
			program = append(program, r.assemble(number)...)
		}
	}
	return append(program, allowList(allowed)...), nil
}

// allowList tests runs of consecutive numbers. The kernel compiles the filter and tries it on every call for each box,
// so a short one starts sooner.
func allowList(numbers []uint32) []bpf.Instruction {
	slices.Sort(numbers)
	var runs [][2]uint32
	for _, number := range numbers {
		if last := len(runs) - 1; last >= 0 && number <= runs[last][1]+1 {
			runs[last][1] = number
		} else {
			runs = append(runs, [2]uint32{number, number})
		}
	}
	refuse := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: architectureOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: architecture, SkipTrue: 1},
		refuse,
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}
	for i, run := range runs {
		// A jump reaches far enough for 128 runs, which is about three times as many as there are.
		later := uint8(2 * (len(runs) - 1 - i))
		program = append(program,
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: run[0], SkipFalse: later + 1},
			bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: run[1], SkipFalse: later + 1})
	}
	return append(program, refuse, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW})
}

func filterSyscalls(c wire.Confinement) error {
	program, err := assembleFilter(c, LandlockVersion())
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
