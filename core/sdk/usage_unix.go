//go:build unix

package sdk

import (
	"runtime"
	"syscall"
	"time"
)

// resourceUsage gives this process's CPU time and peak resident memory.
func resourceUsage() (cpu time.Duration, peakBytes int64, err error) {
	var usage syscall.Rusage
	err = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	unit := int64(1024)
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), unit * int64(usage.Maxrss), err //nolint:unconvert // it is narrower on 32-bit systems
}
