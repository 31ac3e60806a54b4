package wiring

import (
	"cmp"
	"runtime"

	"sandbox/core"
	"sandbox/core/procfs"
	"sandbox/core/runs"
)

const (
	// localQueue is how many calls of the machine's own user may wait.
	localQueue = 4096
	// A run keeps about filesOfRun descriptors open, with the box that replaces its own. The rest of sandbox needs spareFiles.
	filesOfRun, spareFiles = 16, 64
)

// Service queues the calls of the machine's own user. It is safe for concurrent use.
func (s *System) Service() *runs.Client { return s.service() }

func (s *System) newService() *runs.Client {
	settings, _ := s.Config.Settings() // each call reports a broken config
	limits := RunLimits(cmp.Or(settings.Limits.Memory, core.DefaultLimits().Memory))
	limits.Queue = localQueue
	return runs.New(runs.Options{Service: s.Engine, Limits: limits}).Local()
}

// RunLimits says how many runs this machine takes at once. Runs mostly wait, so each CPU can serve several, but the
// memory and the limit on open files must be enough for all of them, the reserve included.
func RunLimits(memoryOfRun core.Size) runs.Limits {
	total := int64(10 * runtime.GOMAXPROCS(0))
	for _, memory := range []int64{
		procfs.Read("/proc/meminfo").After("MemTotal:") << 10,
		// In a container, these are its own limit.
		procfs.Read("/sys/fs/cgroup/memory.max").Number(0),
		procfs.Read("/sys/fs/cgroup/memory/memory.limit_in_bytes").Number(0),
	} {
		if memory > 0 {
			total = min(total, memory/int64(memoryOfRun))
		}
	}
	if files := openFileLimit(); files > 0 {
		total = min(total, (files-spareFiles)/filesOfRun)
	}
	reserve := max(int(total)/5, 2)
	return runs.Limits{Slots: max(int(total)-reserve, 2), Reserve: reserve}
}
