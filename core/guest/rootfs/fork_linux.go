package rootfs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/internal/syscalls"
)

// forkDisk is where a fork puts its disk together, as [mountDisk] does.
const forkDisk = "/var/tmp"

// Share makes folders of the parent's disk read-only for good. It returns them with the host's entries that lie on that
// disk, such as packages, because a fork must attach all of these to its own.
func Share(spec wire.RootFS, boxRoot string, folders []string) (shared []wire.Entry, err error) {
	for _, folder := range folders {
		folder = path.Join(boxRoot, folder)
		fd, err := Clone(folder)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(moveMount(fd, folder), unix.Close(fd)); err != nil {
			return nil, fmt.Errorf("%s: %w", folder, err)
		}
		shared = append(shared, wire.Entry{Path: folder, IsDir: true})
	}
	for _, entry := range spec.Entries {
		entry.Path = cmp.Or(entry.At, entry.Path)
		within := func(folder string) bool { return strings.HasPrefix(entry.Path, folder+"/") }
		if within(forkDisk) {
			return nil, fmt.Errorf("the toolchain is in %s", forkDisk)
		}
		if slices.ContainsFunc(diskParts(boxRoot), within) {
			shared = append(shared, entry)
		}
	}
	return shared, nil
}

// ForkCalls are [Enter] for a fork. It keeps its parent's root, which is read-only, and covers all in it that is not.
// The calls use the descriptor free, and close it.
func ForkCalls(spec wire.RootFS, boxRoot string, shared []wire.Entry, free int) []syscalls.Call {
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
	for _, entry := range shared {
		mkdir(path.Dir(entry.Path))
		target := forkDisk + entry.Path
		switch {
		case entry.Link != "":
			calls = append(calls, syscalls.New("make "+entry.Path, unix.SYS_SYMLINKAT, entry.Link, unix.AT_FDCWD, target))
			continue
		case entry.IsDir:
			mkdir(entry.Path)
		default:
			calls = append(calls, syscalls.New("make "+entry.Path, unix.SYS_MKNODAT, unix.AT_FDCWD, target, unix.S_IFREG|0o644))
		}
		calls = append(calls, mount(entry.Path, target, "", unix.MS_BIND|unix.MS_REC, ""))
	}
	for _, dir := range diskParts(boxRoot) {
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
func ForkChecker(spec wire.RootFS, boxRoot string, shared []wire.Entry) (func(pid int) error, error) {
	type file struct{ device, inode uint64 }
	identify := func(dir int, name string) (file, error) {
		var stat unix.Stat_t
		err := unix.Fstatat(dir, name, &stat, 0)
		return file{stat.Dev, stat.Ino}, err
	}
	// A fork has file systems of its own at the first paths, and these very files of the parent's at the others.
	own, same, parent := []string{"/tmp", "/dev/pts", "/proc"}, map[string]string{}, map[string]file{}
	for _, entry := range shared {
		if entry.Link == "" {
			same[entry.Path] = entry.Path
		}
	}
	for _, masked := range existingMasks() {
		same[masked] = "/etc/fstab"
	}
	for _, name := range slices.AppendSeq(slices.Clone(own), maps.Values(same)) {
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
		for _, entry := range shared {
			if entry.Link != "" {
				at(entry.Path)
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
		if disk.Flags&unix.ST_NOSUID == 0 || disk.Flags&unix.ST_NODEV == 0 {
			return errors.New("its disk allows set-user-ID programs or devices")
		}
		return err
	}, nil
}
