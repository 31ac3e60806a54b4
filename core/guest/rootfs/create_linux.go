package rootfs

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// create makes an entry, and the folders above it if they turn out to be missing. [os.MkdirAll] would look first, and a
// root has about sixty entries.
func create(path string, makeEntry func() error) error {
	err := makeEntry()
	if parent := filepath.Dir(path); errors.Is(err, unix.ENOENT) && parent != path {
		if err = makeFolder(parent); err == nil {
			err = makeEntry()
		}
	}
	if err != nil {
		return fmt.Errorf("make %s: %w", path, err)
	}
	return nil
}

func makeFolder(path string) error {
	return create(path, func() error {
		if err := unix.Mkdir(path, 0o755); !errors.Is(err, unix.EEXIST) {
			return err
		}
		return nil
	})
}

func makeLink(path, target string) error {
	return create(path, func() error { return unix.Symlink(target, path) })
}

func makeFile(path, content string) error {
	return create(path, func() error {
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o444)
		if err != nil {
			return err
		}
		_, err = unix.Write(fd, []byte(content))
		return errors.Join(err, unix.Close(fd))
	})
}
