package confine

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

func verdict(t *testing.T, c wire.Confinement, machine, syscall uint32, args ...uint32) int {
	program, err := assembleFilter(c, LandlockScopes-1)
	require.NoError(t, err)
	return evaluate(t, program, machine, syscall, args...)
}

// evaluate runs a filter as the kernel would, but for the byte order, which the VM has as the network's.
func evaluate(t *testing.T, program []bpf.Instruction, machine, syscall uint32, args ...uint32) int {
	vm, err := bpf.NewVM(program)
	require.NoError(t, err)
	data := make([]byte, 64)
	binary.BigEndian.PutUint32(data, syscall)
	binary.BigEndian.PutUint32(data[4:], machine)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[16+8*i:], arg)
	}
	result, err := vm.Run(data)
	require.NoError(t, err)
	return result
}

func TestFilter(t *testing.T) {
	const allow = unix.SECCOMP_RET_ALLOW
	fail := func(errno unix.Errno) int { return unix.SECCOMP_RET_ERRNO | int(errno) }
	for name, c := range map[string]struct {
		syscall uint32
		args    []uint32
		want    int
	}{
		"first allowed":   {unix.SYS_READ, nil, allow},
		"last allowed":    {unix.SYS_SEMCTL, nil, allow},
		"fork":            {unix.SYS_CLONE, []uint32{uint32(unix.SIGCHLD)}, allow},
		"new namespace":   {unix.SYS_CLONE, []uint32{unix.CLONE_NEWUSER}, fail(unix.EPERM)},
		"clone3":          {unix.SYS_CLONE3, nil, fail(unix.ENOSYS)},
		"io_uring":        {unix.SYS_IO_URING_SETUP, nil, fail(unix.ENOSYS)},
		"ptrace":          {unix.SYS_PTRACE, nil, fail(unix.ENOSYS)},
		"mount":           {unix.SYS_MOUNT, nil, fail(unix.ENOSYS)},
		"x32":             {0x40000000 | unix.SYS_READ, nil, fail(unix.ENOSYS)},
		"tcp":             {unix.SYS_SOCKET, []uint32{unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_TCP}, allow},
		"interfaces":      {unix.SYS_SOCKET, []uint32{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE}, allow},
		"vsock":           {unix.SYS_SOCKET, []uint32{unix.AF_VSOCK, unix.SOCK_STREAM}, fail(unix.EAFNOSUPPORT)},
		"sctp":            {unix.SYS_SOCKET, []uint32{unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_SCTP}, fail(unix.EPROTONOSUPPORT)},
		"xfrm":            {unix.SYS_SOCKET, []uint32{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_XFRM}, fail(unix.EPROTONOSUPPORT)},
		"lease":           {unix.SYS_FCNTL, []uint32{3, unix.F_SETLEASE}, fail(unix.EPERM)},
		"delegation":      {unix.SYS_FCNTL, []uint32{3, 1040}, fail(unix.EPERM)},
		"lock":            {unix.SYS_FCNTL, []uint32{3, unix.F_SETLK}, allow},
		"terminal size":   {unix.SYS_IOCTL, []uint32{1, unix.TIOCGWINSZ}, allow},
		"faked keystroke": {unix.SYS_IOCTL, []uint32{1, unix.TIOCSTI}, fail(unix.EPERM)},
	} {
		assert.Equal(t, c.want, verdict(t, wire.Confinement{}, architecture, c.syscall, c.args...), name)
	}
	assert.Equal(t, fail(unix.ENOSYS), verdict(t, wire.Confinement{}, unix.AUDIT_ARCH_I386, unix.SYS_READ), "another architecture")
	assert.Equal(t, fail(unix.ENOSYS), verdict(t, wire.Confinement{WatchedMemory: 1}, architecture, unix.SYS_MEMFD_CREATE), "memory that a watchdog can't see")

	shared := wire.Confinement{SharedHost: true}
	assert.Equal(t, fail(unix.EPERM), verdict(t, shared, architecture, unix.SYS_KILL, 1234), "a signal, where Landlock can't scope it")
	assert.Equal(t, allow, verdict(t, shared, architecture, unix.SYS_KILL, 0), "a signal to the box's own group")
	assert.Equal(t, allow, verdict(t, shared, architecture, unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC))
	assert.Equal(t, fail(unix.EACCES), verdict(t, shared, architecture, unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM))
}

func TestTheAllowListIsExact(t *testing.T) {
	allowed := slices.Concat(allowedSyscalls, legacyAllowed)
	program := allowList(slices.Clone(allowed))
	for number := range uint32(1024) {
		want := unix.SECCOMP_RET_ERRNO | int(unix.ENOSYS)
		if slices.Contains(allowed, number) {
			want = unix.SECCOMP_RET_ALLOW
		}
		assert.Equal(t, want, evaluate(t, program, architecture, number), number)
	}
}
