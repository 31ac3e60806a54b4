//go:build unix

package project

import (
	"os"
	"syscall"
)

// owner is -1 for a file that can't be examined.
func owner(name string) int {
	info, err := os.Lstat(name)
	if err != nil {
		return -1
	}
	return int(info.Sys().(*syscall.Stat_t).Uid)
}

func sameOwner(a, b string) bool { return owner(a) >= 0 && owner(a) == owner(b) }

func ownedByUser(name string) bool { return owner(name) == os.Geteuid() }
