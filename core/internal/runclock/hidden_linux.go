package runclock

import (
	"os"
	"strconv"

	"sandbox/core/procfs"
)

// addHidden finds the processes that /proc does not show, as it doesn't once they have made themselves undumpable. Their
// clocks can still be read, so it tries every number that is new since the last search. That is only right for the first
// process of a PID namespace, in which all other processes are its descendants.
func (s *sample) addHidden(last sample) {
	add := func(pid int) {
		if _, seen := s.own[pid]; seen {
			return
		}
		// The number of one of our own threads can give our own clock.
		if used := ProcessCPU(pid); used > 0 && !exists("/proc/self/task/"+strconv.Itoa(pid)) {
			s.own[pid] = used
		}
	}
	for pid := range last.own {
		add(pid)
	}
	const lastPIDField = 4
	from, newest := last.searched, int(procfs.Read("/proc/loadavg").Number(lastPIDField))
	if newest < from {
		from = 0 // the numbers have started again
	}
	for pid := max(from, 2); pid <= newest; pid++ {
		add(pid)
	}
	s.searched = newest
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
