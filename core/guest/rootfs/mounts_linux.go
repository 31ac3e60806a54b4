package rootfs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// hostFolders are a box's [wire.Mount]s on their way into it.
type hostFolders struct {
	mounts []wire.Mount
	// views are the finished, detached mounts.
	views []int
	// overlays are all that the views are made of.
	overlays []overlayContext

	diskSize int64
	// disk is a detached mount of the box's disk, if a view needs it.
	disk int
	// uppers has the upper layer of each writable overlay, by its path in the box.
	uppers map[string]*os.File
}

// overlayContext is the file system context that an overlay was made with.
type overlayContext struct {
	fd       int
	readOnly bool
}

// prepare builds the views in a tmpfs that the new root covers, and that is dropped with the host's root.
func (h *hostFolders) prepare() error {
	if len(h.mounts) == 0 {
		return nil
	}
	// The tmpfs would hide a source beneath it, so these are opened first.
	sources := make([]int, len(h.mounts))
	if err := h.each(func(i int, mount wire.Mount) (err error) {
		if !mount.Copy {
			sources[i], err = openSource(mount)
		}
		return err
	}); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", staging, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=700"); err != nil {
		return err
	}
	if slices.ContainsFunc(h.mounts, func(mount wire.Mount) bool { return mount.Edit }) {
		if err := h.stageDisk(); err != nil {
			return err
		}
	}
	return h.each(func(i int, mount wire.Mount) error {
		maskFile := os.NewFile(uintptr(mount.MaskFD), "mask")
		defer maskFile.Close()
		data, err := io.ReadAll(maskFile)
		if err != nil {
			return err
		}
		mask, err := wire.DecodeMask(data)
		if err != nil {
			return err
		}
		v := newView(staging+"/"+strconv.Itoa(i), mask)
		var fd int
		if mount.Edit {
			fd, h.uppers[mount.At], err = v.buildWritable(sources[i], mount)
		} else {
			fd, err = v.build(sources[i], mount.FD != 0)
		}
		h.views, h.overlays = append(h.views, fd), append(h.overlays, v.overlays...)
		if mount.Copy {
			return err
		}
		return errors.Join(err, unix.Close(sources[i]))
	})
}

func (h *hostFolders) each(do func(int, wire.Mount) error) error {
	for i, mount := range h.mounts {
		if err := do(i, mount); err != nil {
			return fmt.Errorf("%s %s at %s: %w", wire.MountFailure, mount.Source, mount.At, err)
		}
	}
	return nil
}

func openSource(mount wire.Mount) (fd int, err error) {
	if fd = mount.FD; fd == 0 {
		how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
		if fd, err = unix.Openat2(unix.AT_FDCWD, mount.Source, &how); err != nil {
			return 0, err
		}
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return 0, err
	}
	if stat.Dev != mount.Device || stat.Ino != mount.Inode {
		return 0, errors.New("it was replaced while the box was starting")
	}
	return fd, nil
}

// attach puts the views in the new root, over whatever else is at their paths.
func (h *hostFolders) attach() error {
	return h.each(func(i int, mount wire.Mount) error {
		target, err := makeMountPoint(mount.At)
		if err != nil {
			return fmt.Errorf("%s: %w", wire.MountPointFailure, err)
		}
		err = unix.MoveMount(h.views[i], "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
		return errors.Join(err, unix.Close(target), unix.Close(h.views[i]))
	})
}

// makeMountPoint follows no link, because the host's root is still there for an absolute one to lead into.
func makeMountPoint(at string) (int, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open(".", flags, 0)
	if err != nil {
		return 0, err
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(at, "/"), "/") {
		parent := dir
		if err = unix.Mkdirat(parent, name, 0o755); err == nil || errors.Is(err, unix.EEXIST) {
			dir, err = unix.Openat(parent, name, flags, 0)
		}
		if err := errors.Join(err, unix.Close(parent)); err != nil {
			return 0, err
		}
	}
	return dir, nil
}

// serveRefreshes answers each byte from the host by having the overlays forget their look-ups. An overlay does not notice
// changes beneath it, so it would go on showing a replaced file, and denying one that has been added.
func (h *hostFolders) serveRefreshes(fd int) error {
	if len(h.mounts) == 0 {
		return nil
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return err
	}
	go func() {
		host := os.NewFile(uintptr(fd), "refresh")
		defer host.Close()
		for request := make([]byte, 1); ; {
			if _, err := host.Read(request); err != nil || h.refresh() != nil {
				return
			}
			_, _ = host.Write(request) // if the host is gone, the next read fails
		}
	}()
	return nil
}

// refresh relies on the kernel dropping a file system's unused directory entries whenever it is reconfigured.
func (h *hostFolders) refresh() (err error) {
	for _, overlay := range h.overlays {
		if overlay.readOnly {
			err = errors.Join(err, unix.FsconfigSetFlag(overlay.fd, "ro"))
		}
		err = errors.Join(err, unix.FsconfigReconfigure(overlay.fd))
	}
	return err
}
