package rootfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// copyForeign gives the mask layer a copy of an entry whose owner or group the box does not have. The copy belongs to the
// box's user, so the overlay can change it. What the box can't read stays as it is.
func copyForeign(source int, mask *os.Root, relative string) error {
	fd, err := openBeneath(source, relative, unix.O_NOFOLLOW)
	if err != nil {
		return nil //nolint:nilerr // it is gone, or in a folder that is closed to the box
	}
	original := os.NewFile(uintptr(fd), relative)
	defer original.Close()
	info, err := original.Stat()
	if err := errors.Join(err, mask.MkdirAll(path.Dir(relative), 0o755)); err != nil {
		return err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return errors.Join(mask.MkdirAll(relative, 0o755), copyAttributes(fd, mask, relative))
	case fs.ModeSymlink:
		target, err := readLink(fd)
		if err != nil {
			return err
		}
		return mask.Symlink(target, relative)
	case 0:
		content, err := os.Open(fdPath(fd))
		if err != nil {
			return nil //nolint:nilerr // code can't read it either
		}
		defer content.Close()
		copied, err := mask.Create(relative)
		if err != nil {
			return err
		}
		_, err = io.Copy(copied, content)
		return errors.Join(err, copied.Chmod(info.Mode().Perm()), copied.Close(), mask.Chtimes(relative, info.ModTime(), info.ModTime()))
	}
	return nil
}
