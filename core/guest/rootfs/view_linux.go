package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// view builds what a box sees of one host folder. That is an overlay even if nothing is hidden: an overlay has inodes of its
// own, so a socket or a FIFO in it is not connected to the host's, and it never crosses into another mount.
type view struct {
	// Beneath dir, "mask" is the layer of whiteouts, "view" is the result, and "source" holds a mount that the host cloned.
	dir           string
	absent, split map[string]bool
	foreign       []string
	overlays      []overlayContext
	// upper and work are the overlay's folders on the box's disk, if code may change the view.
	upper, work string
}

func newView(dir string, mask wire.Mask) *view {
	return &view{dir: dir, absent: setOf(mask.Absent), split: setOf(mask.Split), foreign: mask.Foreign}
}

func setOf(paths []string) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		set[path] = true
	}
	return set
}

// build returns the view as a detached, read-only mount.
func (v *view) build(source int, detached bool) (int, error) {
	if err := v.assemble(source, detached); err != nil {
		return 0, err
	}
	return Clone(path.Join(v.dir, "view"))
}

func (v *view) assemble(source int, detached bool) error {
	for _, name := range []string{"mask", "view", "source"} {
		if err := os.MkdirAll(path.Join(v.dir, name), 0o755); err != nil {
			return err
		}
	}
	// Before Linux 6.15, an overlay's layer must be attached.
	if detached {
		if err := moveMount(source, path.Join(v.dir, "source")); err != nil {
			return err
		}
	}
	if err := v.writeMask(source); err != nil {
		return fmt.Errorf("hide files: %w", err)
	}
	return v.addFolder(source, ".")
}

// writeMask makes a whiteout for each absent path, and a copy of each foreign one.
func (v *view) writeMask(source int) error {
	mask, err := os.OpenRoot(path.Join(v.dir, "mask"))
	if err != nil {
		return err
	}
	defer mask.Close()
	folders := map[string]bool{".": true}
	addParents := func(relative string) {
		for dir := path.Dir(relative); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for absent := range v.absent {
		if err := makeWhiteout(mask, absent); err != nil {
			return err
		}
		addParents(absent)
	}
	for _, foreign := range v.foreign {
		if err := copyForeign(source, mask, foreign); err != nil {
			return err
		}
		addParents(foreign)
	}
	// A folder in an overlay has the mode and times of its top layer.
	for dir := range folders {
		if _, err := mask.Lstat(dir); err != nil {
			continue // nothing in it could be copied
		}
		original, err := openBeneath(source, dir, unix.O_DIRECTORY)
		if err != nil {
			continue // it is gone, or closed to the box, and the mask's own mode reveals nothing
		}
		if err := errors.Join(copyAttributes(original, mask, dir), unix.Close(original)); err != nil {
			return err
		}
	}
	return nil
}

func makeWhiteout(mask *os.Root, absent string) error {
	if err := mask.MkdirAll(path.Dir(absent), 0o755); err != nil {
		return err
	}
	dir, err := mask.Open(path.Dir(absent))
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Mknodat(int(dir.Fd()), path.Base(absent), unix.S_IFCHR, 0)
}

func copyAttributes(original int, root *os.Root, dir string) error {
	info, err := os.Stat(fdPath(original))
	if err != nil {
		return err
	}
	// The copy belongs to the box's user, who may have had access to the original through its group.
	return errors.Join(root.Chmod(dir, info.Mode().Perm()|0o500), root.Chtimes(dir, info.ModTime(), info.ModTime()))
}

// addFolder shows a folder at its place in the view, where an empty one is waiting.
func (v *view) addFolder(folder int, relative string) error {
	if !v.split[relative] {
		return v.mountOverlay(folder, relative)
	}
	entries, err := os.ReadDir(fdPath(folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if inner := path.Join(relative, entry.Name()); !v.absent[inner] {
			if err := v.addEntry(folder, inner); err != nil {
				return fmt.Errorf("%q: %w", inner, err)
			}
		}
	}
	return nil
}

// addEntry shows one entry of a split folder. It goes by what it has opened, because the name may lead elsewhere by now.
func (v *view) addEntry(folder int, relative string) error {
	fd, err := openBeneath(folder, path.Base(relative), unix.O_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EXDEV) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	switch target := path.Join(v.dir, "view", relative); stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		if err := os.Mkdir(target, 0o755); err != nil {
			return err
		}
		return v.addFolder(fd, relative)
	case unix.S_IFREG:
		if err := unix.Mknod(target, unix.S_IFREG, 0); err != nil {
			return err
		}
		return unix.Mount(fdPath(fd), target, "", unix.MS_BIND, "")
	case unix.S_IFLNK:
		link, err := readLink(fd)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	}
	return nil
}

func (v *view) mountOverlay(folder int, relative string) error {
	maskDir := path.Join(v.dir, "mask", relative)
	if err := os.MkdirAll(maskDir, 0o755); err != nil {
		return err
	}
	mask, err := unix.Open(maskDir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(mask)
	overlay, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return fmt.Errorf("use overlayfs: %w", err)
	}
	v.overlays = append(v.overlays, overlayContext{fd: overlay, readOnly: v.upper == ""})
	// Naming the layers by descriptor keeps a comma or a colon in a user's path from being read as an option.
	err = errors.Join(unix.FsconfigSetString(overlay, "lowerdir", fdPath(mask)+":"+fdPath(folder)), unix.FsconfigSetFlag(overlay, "userxattr"))
	attributes := unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	if v.upper == "" {
		attributes |= unix.MOUNT_ATTR_RDONLY
	} else {
		err = errors.Join(err, unix.FsconfigSetString(overlay, "upperdir", v.upper), unix.FsconfigSetString(overlay, "workdir", v.work))
	}
	if err == nil {
		err = unix.FsconfigCreate(overlay)
	}
	if err != nil {
		return fmt.Errorf("make an overlay of it: %w", err)
	}
	mount, err := unix.Fsmount(overlay, unix.FSMOUNT_CLOEXEC, attributes)
	if err != nil {
		return err
	}
	return errors.Join(moveMount(mount, path.Join(v.dir, "view", relative)), unix.Close(mount))
}

func openBeneath(dir int, relative string, flags uint64) (int, error) {
	return unix.Openat2(dir, relative, &unix.OpenHow{
		Flags: flags | unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
}

func readLink(fd int) (string, error) {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(fd, "", target)
	return string(target[:max(n, 0)]), err
}

func moveMount(mount int, target string) error {
	return unix.MoveMount(mount, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
