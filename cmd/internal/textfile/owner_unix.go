//go:build unix

package textfile

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner stops sudo from taking a user's file away from them. Others may not give files away, and need not.
func keepOwner(file *os.File, original fs.FileInfo) {
	if stat, ok := original.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}
