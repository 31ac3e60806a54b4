package changes

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// identity has the time of birth because inode numbers are reused, and lacks the device because its number can change at a boot.
func identity(dir *os.File) (string, error) {
	var stat unix.Statx_t
	err := unix.Statx(int(dir.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &stat)
	return fmt.Sprintf("%d/%d.%d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec), err
}

func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// clockLag is how far behind the clock a file's times can be. The kernel's tick is shorter as a rule, but can come late.
const clockLag = 10 * time.Millisecond

func renameExclusive(dir int, from, to string) error {
	return unix.Renameat2(dir, from, dir, to, unix.RENAME_NOREPLACE)
}
