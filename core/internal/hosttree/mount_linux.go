package hosttree

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// isMount asks the kernel, because a bind mount can have the device number of the folder that it is in.
func isMount(_ *os.Root, opened *os.File, _ fs.FileInfo) (bool, error) {
	var stat unix.Statx_t
	if err := unix.Statx(int(opened.Fd()), "", unix.AT_EMPTY_PATH, 0, &stat); err != nil {
		return false, err
	}
	if stat.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return false, errors.New("that needs Linux 5.8 or later")
	}
	return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, nil
}
