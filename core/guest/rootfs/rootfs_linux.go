package rootfs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// staging is where the new root is put together. The mount there is seen only in the box's own namespace.
const staging = "/tmp"

// maxInodes bounds the kernel memory that empty files can take.
const maxInodes = 100_000

const (
	terminalOptions = "newinstance,ptmxmode=0666,max=16"
	procOptions     = "hidepid=invisible"
)

// Devices lists the ones that every box may use.
func Devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}
}

// ownDevices adds /dev/tty, which leads to a process's own terminal. The guest has none, so that is never the user's.
func ownDevices() []string { return append(Devices(), "/dev/tty") }

// maskedProc are files that reveal more about the host than programs need. An empty file is mounted over each.
var maskedProc = []string{"proc/keys", "proc/key-users", "proc/cmdline"}

// Writable lists what code may write to, apart from the box's root.
func Writable() []string {
	return append([]string{"/tmp", "/var/tmp", "/dev/shm", "/dev/pts"}, ownDevices()...)
}

// Enter replaces the process's view of the host with the box's.
func Enter(spec wire.RootFS, boxRoot string) error {
	_, err := EnterWithViews(spec, boxRoot)
	return err
}

// EnterWithViews is [Enter], and returns the upper layer of each overlay that code may change, by its path in the box.
// Paths without a leading slash are in the new root.
func EnterWithViews(spec wire.RootFS, boxRoot string) (map[string]*os.File, error) {
	entries, folders := slices.Clone(spec.Entries), &hostFolders{mounts: spec.Mounts, diskSize: spec.DiskSize, uppers: map[string]*os.File{}}
	for _, stage := range []struct {
		name string
		do   func() error
	}{
		{"make mounts private", func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") }},
		{"clone the host's mounts", func() error { return cloneAll(entries) }},
		{"prepare the host's folders", folders.prepare},
		{"mount the root", mountRoot},
		{"mount the disk", func() error { return mountDisk(folders.disk, spec, boxRoot) }},
		{"write /etc", func() error { return writeGeneratedFiles(boxRoot, spec) }},
		{"link to the working folder", func() error { return linkWorkFolder(spec.WorkAlias, boxRoot) }},
		{"mount the system and the toolchain", func() error { return attachAll(entries) }},
		{"attach the host's folders", folders.attach},
		{"mount /dev", mountDevices},
		{"mount /proc", func() error { return mountProc(spec.PlainProc) }},
		{"leave the host's root", pivot},
		{"name the host", func() error { return unix.Sethostname([]byte(wire.UserName)) }},
		{"bring up loopback", bringUpLoopback},
		{"follow the host's folders", func() error { return folders.serveRefreshes(spec.RefreshFD) }},
	} {
		if err := stage.do(); err != nil {
			return nil, fmt.Errorf("%s: %w", stage.name, err)
		}
	}
	return folders.uppers, nil
}

// Clone gives a detached, read-only copy of the mounts at a path.
func Clone(path string) (int, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err != nil {
		_ = unix.Close(fd)
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return fd, nil
}

// cloneAll comes before the staging mount, which would hide a toolchain beneath it.
func cloneAll(entries []wire.Entry) (err error) {
	for i, entry := range entries {
		if entry.Link == "" && entry.FD == 0 {
			if entries[i].FD, err = Clone(entry.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

func mountRoot() error {
	if err := unix.Mount("tmpfs", staging, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755,size=1m"); err != nil {
		return err
	}
	return os.Chdir(staging)
}

func newDisk(dir string, size, inodes int64) error {
	return mountAt(dir, "tmpfs", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("size=%d,nr_inodes=%d", size, inodes))
}

// mountDisk gives every writable folder a part of one tmpfs, so that one limit applies to them all. If staged is set, it is that tmpfs.
func mountDisk(staged int, spec wire.RootFS, boxRoot string) (err error) {
	const disk = "var/tmp"
	if staged == 0 {
		err = newDisk(disk, spec.DiskSize, maxInodes)
	} else {
		err = errors.Join(makeFolder(disk), moveMount(staged, disk), unix.Close(staged))
	}
	if err != nil {
		return err
	}
	parts := diskParts(boxRoot)
	if spec.Awake {
		parts = append(parts, wire.HomesDir)
	}
	for _, dir := range parts {
		part := disk + dir
		if err := makeFolder(part); err != nil {
			return err
		}
		if err := mountAt("."+dir, part, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	// Unmounting waits for an RCU grace period. Covering the whole with /tmp's part hides it at no cost.
	return unix.Mount(disk+"/tmp", disk, "", unix.MS_BIND, "")
}

func diskParts(boxRoot string) []string { return []string{boxRoot, "/tmp", "/dev/shm"} }

func mountAt(dir, source, fsType string, flags uintptr, options string) error {
	if err := makeFolder(dir); err != nil {
		return err
	}
	return unix.Mount(source, dir, fsType, flags, options)
}

func attachAll(entries []wire.Entry) error {
	for _, entry := range entries {
		if err := attach(entry); err != nil {
			return fmt.Errorf("%s: %w", entry.Path, err)
		}
	}
	return nil
}

func attach(entry wire.Entry) error {
	target := "." + cmp.Or(entry.At, entry.Path)
	var err error
	switch {
	case entry.Link != "":
		return makeLink(target, entry.Link)
	case entry.IsDir:
		err = makeFolder(target)
	default:
		err = create(target, func() error { return unix.Mknod(target, unix.S_IFREG|0o644, 0) })
	}
	if err != nil {
		return err
	}
	return errors.Join(moveMount(entry.FD, target), unix.Close(entry.FD))
}

func mountDevices() error {
	for _, device := range ownDevices() {
		if err := unix.Mknod("."+device, unix.S_IFREG|0o644, 0); err != nil {
			return err
		}
		if err := unix.Mount(device, "."+device, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	} {
		if err := os.Symlink(target, "dev/"+name); err != nil {
			return err
		}
	}
	return mountAt("dev/pts", "devpts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, terminalOptions)
}

// mountProc must come before pivot: the kernel allows a new /proc only while an unmasked one is visible.
func mountProc(plain bool) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	if plain {
		return mountAt("proc", "proc", "proc", flags, "")
	}
	if err := mountAt("proc", "proc", "proc", flags, procOptions); err != nil {
		return err
	}
	for _, file := range maskedProc {
		if err := unix.Mount("etc/fstab", file, "", unix.MS_BIND, ""); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}

func pivot() error {
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	// The devices are the host's own nodes: read-only keeps their times and modes from being changed.
	for _, path := range append([]string{"/"}, ownDevices()...) {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return err
		}
	}
	return os.Chdir("/")
}

func bringUpLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
