//go:build unix && !linux

package hosttree

import (
	"io/fs"
	"os"
	"syscall"
)

func isMount(parent *os.Root, _ *os.File, info fs.FileInfo) (bool, error) {
	outer, err := parent.Stat(".")
	if err != nil {
		return false, err
	}
	return outer.Sys().(*syscall.Stat_t).Dev != info.Sys().(*syscall.Stat_t).Dev, nil
}
