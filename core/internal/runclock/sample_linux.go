package runclock

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/procfs"
)

// The fields of /proc/PID/stat, counted from the one after the name, and the unit of its times.
const (
	statState, statChildUser, statChildSystem = 0, 13, 14

	statTick = 10 * time.Millisecond
)

// sample is one look at the root's descendants.
type sample struct {
	at time.Time
	// own has the CPU time of each live process. Total adds all that has been waited for, and reaped is the part of
	// that which the root waited for.
	own           map[int]time.Duration
	total, reaped time.Duration
	// runnable counts the threads that have a CPU or wait for one.
	runnable int
	// searched is the highest number that has been tried for a hidden process.
	searched int
}

// takeSample reads a parent before its children, so a child that is reaped meanwhile is never counted twice.
func takeSample(root int, last sample) sample {
	s := sample{at: time.Now(), own: map[int]time.Duration{}, reaped: reapedCPU(root), searched: last.searched}
	s.total = s.reaped
	if root == os.Getpid() && isChildless() {
		return s
	}
	hidden := false
	for queue := procfs.Children(strconv.Itoa(root)); len(queue) > 0; queue = queue[1:] {
		pid, _ := strconv.Atoi(queue[0])
		if _, seen := s.own[pid]; seen {
			continue // it has a new parent since
		}
		dir := "/proc/" + queue[0]
		s.own[pid] = ProcessCPU(pid)
		s.total += s.own[pid] + reapedCPU(pid)
		threads, _ := os.ReadDir(dir + "/task") // empty for a process that is hidden, or has just ended
		hidden = hidden || len(threads) == 0
		for _, thread := range threads {
			task := dir + "/task/" + thread.Name()
			if stat := readStat(task); len(stat) > 0 && stat[statState] == "R" {
				s.runnable++
			}
			queue = append(queue, procfs.Read(task+"/children")...)
		}
	}
	if hidden && root == 1 {
		s.addHidden(last)
	}
	return s
}

// isChildless is far quicker than asking /proc about each of this process's threads.
func isChildless() bool {
	var info unix.Siginfo
	return errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD)
}

// readStat starts after the last bracket, as a process can put anything in its name.
func readStat(dir string) procfs.Words {
	stat, _ := os.ReadFile(dir + "/stat")
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// reapedCPU is the time of all that a process has waited for. Another process's is rounded down.
func reapedCPU(pid int) time.Duration {
	if pid != os.Getpid() {
		stat := readStat("/proc/" + strconv.Itoa(pid))
		return time.Duration(stat.Number(statChildUser)+stat.Number(statChildSystem)) * statTick
	}
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// ProcessCPU reads the CPU clock of a process. It gives zero for one that is gone.
func ProcessCPU(pid int) time.Duration {
	const schedulerClock = 2
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now); err != nil {
		return 0
	}
	return time.Duration(now.Nano())
}
