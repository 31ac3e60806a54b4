package guest

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/internal/runclock"
	"sandbox/core/procfs"
)

const (
	idleCheckInterval = time.Second
	// idleCPUAllowance is CPU time for a process that was deep in a system call when it was stopped.
	idleCPUAllowance = 250 * time.Millisecond
)

// watchIdle kills a session that uses CPU time between calls, when no time limit applies. Its processes were stopped,
// but code can set a timer that continues them. The watch ends when the next call starts. The caller holds t.mu.
func (t *processTable) watchIdle() {
	var last, used time.Duration
	var timer *time.Timer
	timer = time.AfterFunc(idleCheckInterval, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.idleTimer != timer {
			return
		}
		now, seenAll := descendantsCPU()
		if last > 0 {
			used += (now - last).Abs() // the sum falls when a process ends
		}
		if last = now; used > idleCPUAllowance || !seenAll {
			t.signalAll(unix.SIGKILL)
			return
		}
		timer.Reset(idleCheckInterval)
	})
	if t.idleTimer != nil {
		t.idleTimer.Stop()
	}
	t.idleTimer = timer
}

// descendantsCPU adds up the CPU clocks of the box's processes. One can hide its children, by hiding from /proc.
func descendantsCPU() (total time.Duration, seenAll bool) {
	seenAll = true
	for queue := procfs.Children(strconv.Itoa(os.Getpid())); len(queue) > 0; queue = queue[1:] {
		pid, _ := strconv.Atoi(queue[0])
		_, err := os.Stat("/proc/" + queue[0] + "/task")
		used := runclock.ProcessCPU(pid)
		total, seenAll = total+used, seenAll && (err == nil || used == 0)
		queue = append(queue, procfs.Children(queue[0])...)
	}
	return total, seenAll
}
