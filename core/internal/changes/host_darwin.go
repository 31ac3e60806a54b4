package changes

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func identity(dir *os.File) (string, error) {
	var stat syscall.Stat_t
	err := syscall.Fstat(int(dir.Fd()), &stat)
	return fmt.Sprintf("%d/%d.%d", stat.Ino, stat.Birthtimespec.Sec, stat.Birthtimespec.Nsec), err
}

func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}

const clockLag = time.Millisecond

func renameExclusive(dir int, from, to string) error {
	return unix.RenameatxNp(dir, from, dir, to, unix.RENAME_EXCL)
}
