package guest

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/procfs"
)

const (
	restInterval = time.Second
	// restAllowance is CPU time for a process that was deep in a system call when it was stopped.
	restAllowance = 250 * time.Millisecond
)

// guardRest kills a session that runs between calls, where no time limit holds. Its processes were stopped, but code
// can have a timer continue them. The guard ends with the rest that it was started for. The caller holds s.mu.
func (s *step) guardRest() {
	var last, used time.Duration
	var timer *time.Timer
	timer = time.AfterFunc(restInterval, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.state != waiting || s.restGuard != timer {
			return
		}
		now, seenAll := descendantsCPU()
		if last > 0 {
			used += (now - last).Abs() // the sum falls when a process ends
		}
		if last = now; used > restAllowance || !seenAll {
			s.signalAll(unix.SIGKILL)
			return
		}
		timer.Reset(restInterval)
	})
	if s.restGuard != nil {
		s.restGuard.Stop()
	}
	s.restGuard = timer
}

// descendantsCPU adds up the CPU clocks of the box's processes. One can hide its children, by hiding from /proc.
func descendantsCPU() (total time.Duration, seenAll bool) {
	seenAll = true
	for queue := procfs.Children(strconv.Itoa(os.Getpid())); len(queue) > 0; queue = queue[1:] {
		pid, _ := strconv.Atoi(queue[0])
		_, err := os.Stat("/proc/" + queue[0] + "/task")
		used := processCPU(pid)
		total, seenAll = total+used, seenAll && (err == nil || used == 0)
		queue = append(queue, procfs.Children(queue[0])...)
	}
	return total, seenAll
}
