package wiring

import (
	"runtime"

	"sandbox/core"
	"sandbox/core/procfs"
)

// Concurrency is how many runs a server takes at once by default. Runs mostly wait, so each CPU can serve several, but
// memory must hold them all at their limit.
func Concurrency(memoryOfRun core.Size) int {
	runs := 8 * runtime.GOMAXPROCS(0)
	for _, memory := range []int64{
		procfs.Read("/proc/meminfo").After("MemTotal:") << 10,
		// In a container, these are its own limit.
		procfs.Read("/sys/fs/cgroup/memory.max").Number(0),
		procfs.Read("/sys/fs/cgroup/memory/memory.limit_in_bytes").Number(0),
	} {
		if memory > 0 {
			runs = int(min(int64(runs), memory/int64(memoryOfRun)))
		}
	}
	return max(runs, 2)
}
