package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/guestproc"
	"sandbox/core/hostfs"
	"sandbox/core/internal/foldercopy"
	"sandbox/core/internal/hiddenindex"
)

// mountedFolder is a host folder as one box has it.
type mountedFolder struct {
	core.HostMount
	// masked is the state that the box's mask was made for, and shown is the latest that its overlays were refreshed for.
	masked, shown *hiddenindex.Snapshot
	// split has the folders of [wire.Mask.Split], as they were just before the guest listed them.
	split map[string]fs.FileInfo
	// foreign has the entries of [wire.Mask.Foreign], as they were just before the guest copied them.
	foreign map[string]fs.FileInfo
	// survey is set if the box gets a copy of the folder, in place of an overlay.
	survey *foldercopy.Survey
}

// scanFolders finds what must be absent from each of a box's mounts.
func (b *Backend) scanFolders(ctx context.Context, spec core.BoxSpec) ([]*mountedFolder, error) {
	if err := hostfs.CheckMountPaths(spec.Mounts); err != nil {
		return nil, err
	}
	var folders []*mountedFolder
	for _, mount := range spec.Mounts {
		snapshot, err := b.hidden.Scan(ctx, mount, spec.Hidden)
		if errors.Is(err, hiddenindex.ErrIgnoresCase) {
			return nil, hostfs.MountError("native", mount, err, "use the docker backend, or mount a folder that has no hidden files")
		} else if err != nil {
			return nil, hostfs.MountError("native", mount, err, "mount another folder, or a smaller one")
		}
		folders = append(folders, &mountedFolder{HostMount: mount, masked: snapshot, shown: snapshot})
	}
	return folders, nil
}

// addFolder tells the guest how to mount a folder.
func (b *Backend) addFolder(ctx context.Context, l *guestproc.Launch, f *mountedFolder, spec core.BoxSpec) error {
	for _, entry := range l.Setup.RootFS.Entries {
		if entry.At == "" && hostfs.Within(entry.Path, f.Path) && !f.shows(entry.Path) {
			return core.Errorf(core.ErrBadRequest, "the mount at %.200q would cover %s, which the box's programs need: give the mount another path, such as /data", f.Path, entry.Path)
		}
	}
	stat := f.masked.Info.Sys().(*syscall.Stat_t)
	mount := wire.Mount{Source: f.masked.Dir, At: f.Path, Device: stat.Dev, Inode: stat.Ino}
	clone, idMapped, err := b.cloneAsRoot(f.masked)
	if clone == nil && err == nil {
		err = f.findSplitFolders()
	}
	if f.Edit && err == nil {
		if err := addView(ctx, l, f, spec, idMapped); err != nil {
			_ = clone.Close() // it may be nil
			return err
		}
		mount.Edit, mount.Copy = true, f.survey != nil
	}
	if mount.Copy {
		_ = clone.Close()
	} else if clone != nil {
		mount.FD = l.Pass(clone)
	}
	if err == nil {
		mount.MaskFD, err = passMask(l, wire.Mask{
			Absent: slices.Collect(maps.Keys(f.masked.Absent)), Split: slices.Collect(maps.Keys(f.split)), Foreign: slices.Sorted(maps.Keys(f.foreign)),
		})
	}
	if err != nil {
		return hostfs.MountError("native", f.HostMount, err, "use the docker backend, or run sandbox as the folder's owner")
	}
	l.Setup.RootFS.Mounts = append(l.Setup.RootFS.Mounts, mount)
	return nil
}

// shows reports whether the box still finds a host path that the mount covers.
func (f *mountedFolder) shows(hostPath string) bool {
	for absent := range f.masked.Absent {
		if hostfs.Within(hostPath, path.Join(f.Path, absent)) {
			return false
		}
	}
	return f.Path == f.masked.Dir
}

// cloneAsRoot gives a mount of the folder alone, in which the box's user has the rights of the folder's owner. It gives nil
// if this process may not make one, and the guest then opens the folder with its own rights.
func (b *Backend) cloneAsRoot(folder *hiddenindex.Snapshot) (clone *os.File, idMapped bool, err error) {
	if os.Geteuid() != 0 {
		return nil, false, nil
	}
	// If the path leads elsewhere by now, the guest sees that this is not the folder that was scanned.
	fd, err := unix.OpenTree(unix.AT_FDCWD, folder.Dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EINVAL) {
		return nil, false, nil // root in a container
	} else if err != nil {
		return nil, false, err
	}
	clone = os.NewFile(uintptr(fd), folder.Dir)
	err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{
		Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE,
	})
	if err == nil {
		err = b.idMaps.apply(fd, folder.Info.Sys().(*syscall.Stat_t), b.Guest())
		// Some file systems can't map ids. Code then reads what every user may, which is of use only if that includes the folder.
		if (errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM)) && folder.Info.Mode()&0o005 == 0o005 {
			return clone, false, nil
		}
	}
	if err != nil {
		_ = clone.Close()
		return nil, false, fmt.Errorf("let user %d read it: %w", guestproc.Nobody, err)
	}
	return clone, true, nil
}

func (f *mountedFolder) findSplitFolders() (err error) {
	f.split = map[string]fs.FileInfo{}
	for _, point := range f.masked.Mounts {
		for dir := path.Dir(point); f.split[dir] == nil; dir = path.Dir(dir) {
			// A folder that can't be examined lies in one that is absent.
			if f.split[dir], err = os.Lstat(path.Join(f.masked.Dir, dir)); errors.Is(err, fs.ErrPermission) && dir != "." {
				delete(f.split, dir)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

func passMask(l *guestproc.Launch, mask wire.Mask) (int, error) {
	fd, err := unix.MemfdCreate("mask", unix.MFD_CLOEXEC)
	if err != nil {
		return 0, err
	}
	file := os.NewFile(uintptr(fd), "mask")
	passed := l.Pass(file)
	if _, err := file.Write(mask.Encode()); err != nil {
		return 0, err
	}
	_, err = file.Seek(0, io.SeekStart)
	return passed, err
}
