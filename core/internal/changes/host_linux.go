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

// clockTick is how far the clock that dates files can lag.
func clockTick() time.Duration {
	tick := unix.NsecToTimespec(int64(10 * time.Millisecond))
	_ = unix.ClockGetres(unix.CLOCK_REALTIME_COARSE, &tick)
	return time.Duration(tick.Nano())
}

func renameExclusive(dir int, from, to string) error {
	return unix.Renameat2(dir, from, dir, to, unix.RENAME_NOREPLACE)
}
