package guest

import (
	"errors"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/confine"
	"sandbox/core/guest/wire"
)

// openWorkdir follows no link of /proc/self/fd. Code can make a link that leads there, and a new process still has the
// guest's descriptors when it enters its folder. Some of those are folders that code must not reach.
func openWorkdir(dir string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, dir, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS})
}

func checkDir(dir string) (answer wire.Exit) {
	if err := unix.Access(dir+"/.", unix.X_OK); err != nil {
		answer.BadDir = err.Error()
	} else if fd, err := openWorkdir(dir); err == nil {
		_ = unix.Close(fd)
	} else if errors.Is(err, unix.ELOOP) {
		answer.BadDir = "it leads through /proc"
	}
	return answer
}

// workdirSpawner enters the very folder that [openWorkdir] found.
type workdirSpawner struct{ confine.Spawner }

func (s workdirSpawner) Spawn(program string, argv []string, attr *syscall.ProcAttr) (int, error) {
	fd, err := openWorkdir(attr.Dir)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	attr.Dir = "/proc/self/fd/" + strconv.Itoa(fd)
	return s.Spawner.Spawn(program, argv, attr)
}
