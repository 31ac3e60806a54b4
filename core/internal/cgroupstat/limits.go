package cgroupstat

import (
	"math"
	"strconv"

	"sandbox/core/procfs"
)

// Limits are what a group may use. One that is not set is infinite.
type Limits struct{ Memory, Swap, CPUs, Processes float64 }

// Limits reads the limits of a container's group.
func (g Group) Limits() Limits {
	limits := Limits{Processes: limit(g.PIDs + "/pids.max")}
	if g.Version == 2 {
		limits.Memory, limits.Swap = limit(g.Memory+"/memory.max"), limit(g.Memory+"/memory.swap.max")
		limits.CPUs = limit(g.CPU+"/cpu.max") / float64(procfs.Read(g.CPU+"/cpu.max").Number(1))
		return limits
	}
	limits.Memory = limit(g.Memory + "/memory.limit_in_bytes")
	limits.Swap = limit(g.Memory+"/memory.memsw.limit_in_bytes") - limits.Memory
	limits.CPUs = limit(g.CPU+"/cpu.cfs_quota_us") / float64(procfs.Read(g.CPU+"/cpu.cfs_period_us").Number(0))
	return limits
}

// limit takes "max", a negative number and a missing file for no limit.
func limit(file string) float64 {
	if words := procfs.Read(file); len(words) > 0 {
		if n, err := strconv.ParseUint(words[0], 10, 64); err == nil {
			return float64(n)
		}
	}
	return math.Inf(1)
}
