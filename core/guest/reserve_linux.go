package guest

import (
	"os"

	"golang.org/x/sys/unix"
)

// diskReserve holds disk space in a file without a name, which code can't reach. The host releases it for the files
// that a call needs to start, so that a session with a full disk can still run the code that frees some.
type diskReserve struct {
	// dir is empty where the disk is the host's, which code can't fill.
	dir  string
	file *os.File
}

// resize takes as much of size as is free.
func (r *diskReserve) resize(size int64) (err error) {
	if r.dir == "" {
		return nil
	}
	if r.file == nil {
		if r.file, err = os.CreateTemp(r.dir, "reserve"); err != nil {
			return err
		}
		if err := os.Remove(r.file.Name()); err != nil {
			return err
		}
	}
	var disk unix.Statfs_t
	if err := r.file.Truncate(0); err != nil || size == 0 || unix.Statfs(r.dir, &disk) != nil {
		return err
	}
	_ = unix.Fallocate(int(r.file.Fd()), 0, 0, min(size, int64(disk.Bavail)*disk.Bsize)) // it fails if nothing is free
	return nil
}
