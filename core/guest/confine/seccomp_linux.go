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

func (r denyRule) assemble(syscall uint32) []bpf.Instruction {
	const numberOffset, argumentsOffset = 0, 16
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
	machine, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	names := strings.Fields(allowedSyscalls)
	if c.WatchedMemory == 0 && !c.SharedHost {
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

	refused := denyRules()
	if c.SharedHost {
		refused = append(sharedHostDenyRules(landlock), refused...)
	}
	var program []bpf.Instruction
	if c.MayFork {
		if program, err = forkRules(unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ALLOW); err != nil {
			return nil, err
		}
	}
	for _, r := range refused {
		for name := range strings.FieldsSeq(r.syscalls) {
			if number, exists := machine.SyscallNames[name]; exists {
				program = append(program, r.assemble(uint32(number))...)
			}
		}
	}
	return append(program, allowList...), nil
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
