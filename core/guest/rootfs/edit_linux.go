package rootfs

import (
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// bytesPerInode lets a box with views have more than [maxInodes] on a large disk, as a project's dependencies need.
const bytesPerInode = 4 << 10

// stagedDisk is where the box's disk is while the views are built. Code can reach only the parts that [mountDisk] binds.
const stagedDisk = staging + "/disk"

// stageDisk makes the box's disk early, because what code writes in a view goes there.
func (h *hostFolders) stageDisk() (err error) {
	if err := newDisk(stagedDisk, h.diskSize, max(maxInodes, h.diskSize/bytesPerInode)); err != nil {
		return err
	}
	h.disk, err = cloneWritable(stagedDisk)
	return err
}

func cloneWritable(dir string) (int, error) {
	return unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
}

// buildWritable returns a view that code may change as a detached mount, and the folder that has what code writes.
func (v *view) buildWritable(source int, mount wire.Mount) (fd int, upper *os.File, err error) {
	layers := path.Join(stagedDisk, "views", path.Base(v.dir))
	v.upper, v.work = path.Join(layers, "upper"), path.Join(layers, "work")
	if err := errors.Join(os.MkdirAll(v.upper, 0o755), os.Mkdir(v.work, 0o700)); err != nil {
		return 0, nil, err
	}
	if mount.Copy {
		fd, err = cloneWritable(v.upper)
		return fd, nil, err
	}
	root, err := os.OpenRoot(v.upper)
	if err != nil {
		return 0, nil, err
	}
	defer root.Close()
	if err := errors.Join(copyAttributes(source, root, "."), v.assemble(source, mount.FD != 0)); err != nil {
		return 0, nil, err
	}
	if upper, err = root.Open("."); err == nil {
		fd, err = cloneWritable(path.Join(v.dir, "view"))
	}
	return fd, upper, err
}
