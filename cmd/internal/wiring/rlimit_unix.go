//go:build unix

package wiring

import (
	"math"
	"syscall"
)

// openFileLimit is zero where it is not known.
func openFileLimit() int64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int64(min(limit.Cur, math.MaxInt32))
}
