package system

import (
	"cmp"
	"runtime"

	"sandbox/core"
	"sandbox/core/internal/hostmem"
	"sandbox/core/runs"
)

const (
	// localQueue is how many calls may wait in the queue of [System.Service].
	localQueue = 4096
	// A run keeps about filesPerRun descriptors open, counting its box's replacement. The rest of sandbox needs spareFiles.
	filesPerRun, spareFiles = 16, 64
)

// Service returns the engine behind a queue, which limits how many calls run at once and keeps each session's calls in
// order. It has every role, and trusts the caller that each call names. It is safe for concurrent use.
func (s *System) Service() *runs.Client { return s.service() }

func (s *System) newService() *runs.Client {
	settings, _ := s.Config.Settings() // Each call reports an invalid config.
	limits := RunLimits(cmp.Or(settings.Limits.Memory, core.DefaultLimits().Memory))
	limits.Queue = localQueue
	return runs.New(runs.Options{Service: s.Engine, Limits: limits}).Local()
}

// RunLimits returns how many runs this machine can serve at once. Runs mostly wait, so each CPU can serve several, but the
// memory and the limit on open files must be enough for all of them, the reserve included.
func RunLimits(memoryPerRun core.Size) runs.Limits {
	total := int64(10 * runtime.GOMAXPROCS(0))
	if memory := hostmem.Total(); memory > 0 {
		total = min(total, memory/int64(memoryPerRun))
	}
	if files := openFileLimit(); files > 0 {
		total = min(total, (files-spareFiles)/filesPerRun)
	}
	reserve := max(int(total)/5, 2)
	return runs.Limits{Slots: max(int(total)-reserve, 2), Reserve: reserve}
}
