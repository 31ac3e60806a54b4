//go:build unix

package system

import (
	"math"
	"syscall"
)

// openFileLimit returns zero if the limit is unknown.
func openFileLimit() int64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int64(min(limit.Cur, math.MaxInt32))
}
