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
	// held is the space that the file has.
	held int64
}

// ampleDisk is free space beside which the reserve makes no difference. Releasing it and taking it again is slow.
const ampleDisk = 8 << 20

// resize takes as much of size as is free.
func (r *diskReserve) resize(size int64) (err error) {
	var disk unix.Statfs_t
	if r.dir == "" || size == r.held && size > 0 || size == 0 && unix.Statfs(r.dir, &disk) == nil && int64(disk.Bavail)*disk.Bsize >= ampleDisk {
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
	r.held = 0
	if err := r.file.Truncate(0); err != nil || size == 0 || unix.Statfs(r.dir, &disk) != nil {
		return err
	}
	if size = min(size, int64(disk.Bavail)*disk.Bsize); unix.Fallocate(int(r.file.Fd()), 0, 0, size) == nil {
		r.held = size
	}
	return nil
}
