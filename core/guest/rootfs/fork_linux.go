package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/internal/syscalls"
)

// forkDisk is where a fork puts its disk together, as [mountDisk] does.
const forkDisk = "/var/tmp"

// Share makes paths read-only for good, so that forks can have them too.
func Share(paths []string) error {
	for _, shared := range paths {
		fd, err := Clone(shared)
		if err != nil {
			return err
		}
		if err := errors.Join(moveMount(fd, shared), unix.Close(fd)); err != nil {
			return fmt.Errorf("%s: %w", shared, err)
		}
	}
	return nil
}

// ForkCalls are [Enter] for a fork. It keeps its parent's root, which is read-only, and covers all in it that is not.
// The shared paths are folders beneath boxRoot. The calls use the descriptor free, and close it.
func ForkCalls(spec wire.RootFS, boxRoot string, shared []string, free int) []syscalls.Call {
	mount := func(source, target, fsType string, flags int, options string) syscalls.Call {
		return syscalls.New("mount "+target, unix.SYS_MOUNT, source, target, fsType, flags, options)
	}
	calls := []syscalls.Call{mount("tmpfs", forkDisk, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("size=%d,nr_inodes=%d", spec.DiskSize, maxInodes))}
	made := map[string]bool{"/": true}
	var mkdir func(string)
	mkdir = func(dir string) {
		if !made[dir] {
			made[dir] = true
			mkdir(path.Dir(dir))
			calls = append(calls, syscalls.New("make "+dir, unix.SYS_MKDIRAT, unix.AT_FDCWD, forkDisk+dir, 0o755))
		}
	}
	work := path.Join(boxRoot, wire.WorkDir)
	mkdir(work)
	for _, dir := range shared {
		mkdir(dir)
		calls = append(calls, mount(dir, forkDisk+dir, "", unix.MS_BIND|unix.MS_REC, ""))
	}
	for _, dir := range []string{boxRoot, "/tmp", "/dev/shm"} {
		mkdir(dir)
		calls = append(calls, mount(forkDisk+dir, dir, "", unix.MS_BIND|unix.MS_REC, ""))
	}
	calls = append(calls,
		mount("/tmp", forkDisk, "", unix.MS_BIND, ""),
		mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, terminalOptions),
		mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, procOptions))
	for _, file := range existingMasks() {
		calls = append(calls, mount("/etc/fstab", file, "", unix.MS_BIND, ""))
	}
	loopback := syscalls.Struct([unix.IFNAMSIZ]byte{'l', 'o'}, uint16(unix.IFF_UP|unix.IFF_LOOPBACK|unix.IFF_RUNNING), [22]byte{})
	return append(calls,
		syscalls.New("enter the working folder", unix.SYS_CHDIR, work),
		syscalls.New("bring up loopback", unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM),
		syscalls.New("bring up loopback", unix.SYS_IOCTL, free, unix.SIOCSIFFLAGS, loopback),
		syscalls.New("close the socket", unix.SYS_CLOSE, free))
}

func existingMasks() (files []string) {
	for _, file := range maskedProc {
		if _, err := os.Stat("/" + file); err == nil {
			files = append(files, "/"+file)
		}
	}
	return files
}

// ForkChecker returns a function that checks, from the parent's box, that a process has the result of [ForkCalls].
func ForkChecker(spec wire.RootFS, boxRoot string, shared []string) (func(pid int) error, error) {
	type file struct{ device, inode uint64 }
	identify := func(dir int, name string) (file, error) {
		var stat unix.Stat_t
		err := unix.Fstatat(dir, name, &stat, 0)
		return file{stat.Dev, stat.Ino}, err
	}
	// A fork has file systems of its own at the first paths, and these very files of the parent's at the others.
	own, same, parent := []string{"/tmp", "/dev/pts", "/proc"}, map[string]string{}, map[string]file{}
	for _, dir := range shared {
		same[dir] = dir
	}
	for _, masked := range existingMasks() {
		same[masked] = "/etc/fstab"
	}
	for _, name := range slices.Concat(own, shared, []string{"/etc/fstab"}) {
		var err error
		if parent[name], err = identify(unix.AT_FDCWD, name); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return func(pid int) error {
		root, err := unix.Open(fmt.Sprintf("/proc/%d/root", pid), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(root)
		at := func(name string) file {
			found, failure := identify(root, "."+name)
			err = errors.Join(err, failure)
			return found
		}
		for _, name := range own {
			if at(name).device == parent[name].device {
				return fmt.Errorf("it has its parent's %s", name)
			}
		}
		for name, original := range same {
			if at(name) != parent[original] {
				return fmt.Errorf("it has the wrong %s", name)
			}
		}
		tmp, work := at("/tmp"), at(path.Join(boxRoot, wire.WorkDir))
		if at(forkDisk) != tmp || at("/dev/shm").device != tmp.device || work.device != tmp.device {
			return errors.New("its writable folders are not on its own disk")
		}
		if current, _ := identify(unix.AT_FDCWD, fmt.Sprintf("/proc/%d/cwd", pid)); current != work {
			return errors.New("it is not in its working folder")
		}
		var disk unix.Statfs_t
		if unix.Statfs(fmt.Sprintf("/proc/self/fd/%d/tmp", root), &disk) != nil || int64(disk.Blocks-1)*disk.Bsize >= spec.DiskSize || disk.Files != maxInodes {
			return errors.New("its disk has the wrong size")
		}
		return err
	}, nil
}
