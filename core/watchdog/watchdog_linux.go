package watchdog

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"sandbox/core"
	"sandbox/core/procfs"
)

// Interval is how long a box can be over its limit unseen, on a host that has CPU to spare.
const Interval = 10 * time.Millisecond

// idleInterval is for a box whose processes are all stopped, as a session's are between calls.
const idleInterval = 200 * time.Millisecond

// maxMissed is how many samples in a row may fail before the box is stopped, as its limits are not being enforced.
const maxMissed = 20

// Supported returns an error if the watchdog can't see a box's processes on this kernel.
func Supported() error {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return errors.New("this kernel does not list a process's children (CONFIG_PROC_CHILDREN)")
	}
	return nil
}

// Limits are what a watchdog enforces. A zero limit is enforced elsewhere.
type Limits struct {
	Memory core.Size
	// Processes are always counted, to explain a failure. StopProcesses also stops a box that has too many.
	Processes     int
	StopProcesses bool
	Disk          core.Size
	Dir           string
	// LongLived is for a box that is watched while its processes wait for work. It is sampled rarely while they all sleep.
	LongLived bool
}

// Watch samples the descendants of a guest until stop is called, and calls exceeded once if they pass a limit.
func Watch(guest int, limits Limits, exceeded func()) (stop func() core.Usage) {
	quit, result := make(chan struct{}), make(chan core.Usage, 1)
	go func() {
		var usage core.Usage
		defer func() { result <- usage }()
		timer := time.NewTimer(Interval)
		defer timer.Stop()
		var nextDiskCheck time.Time
		missed := 0
		for overLimit := false; !overLimit; {
			select {
			case <-quit:
				// A program can fill the disk and fail between two samples, so check the disk once more.
				usage.OutOfDisk = limits.Disk > 0 && overDisk(limits.Dir, nil, limits.Disk)
				return
			case <-timer.C:
			}
			processes, threads, err := descendants(strconv.Itoa(guest))
			if err != nil {
				if missed++; missed > maxMissed {
					usage.Unmetered = err.Error()
					break
				}
				timer.Reset(Interval)
				continue
			}
			missed = 0
			if limits.Memory > 0 {
				usage.PeakMemory = max(usage.PeakMemory, residentMemory(processes, limits.Memory))
			}
			if began := time.Now(); limits.Disk > 0 && began.After(nextDiskCheck) {
				usage.OutOfDisk = overDisk(limits.Dir, processes, limits.Disk)
				// A folder of many files must not take all of the watchdog's time.
				nextDiskCheck = time.Now().Add(2 * time.Since(began))
			}
			usage.OutOfMemory = usage.PeakMemory > limits.Memory
			usage.OutOfProcesses = usage.OutOfProcesses || threads >= limits.Processes
			overLimit = usage.OutOfMemory || usage.OutOfDisk || (limits.StopProcesses && threads > limits.Processes)
			isActive := func(process string) bool { return !isIdle(process, limits.LongLived) }
			if (len(processes) > 0 || limits.LongLived) && !slices.ContainsFunc(processes, isActive) {
				timer.Reset(idleInterval)
			} else {
				timer.Reset(Interval)
			}
		}
		exceeded()
	}()
	return func() core.Usage {
		close(quit)
		return <-result
	}
}

// descendants misses no orphan, since the guest adopts those. Each process is given as the folder of one of its
// threads: the first thread's shows no memory once that thread has ended.
func descendants(guest string) (processes []string, threads int, err error) {
	for queue := []string{guest}; len(queue) > 0; queue = queue[1:] {
		tasks := "/proc/" + queue[0] + "/task/"
		entries, err := os.ReadDir(tasks) // empty for a process that has just ended
		if short := core.AsShortage("sandbox can't enforce its limits", err); short != nil {
			return nil, 0, short
		}
		var live string
		for _, task := range entries {
			queue = append(queue, procfs.Read(tasks+task.Name()+"/children")...)
			if live == "" && resident(tasks+task.Name()) > 0 {
				live = tasks + task.Name()
			}
		}
		if queue[0] != guest {
			threads += len(entries)
			if live != "" {
				processes = append(processes, live)
			}
		}
	}
	return processes, threads, nil
}

// residentMemory counts a page that processes share once for each, which is quick. Only a total past the limit is
// worth the exact count.
func residentMemory(processes []string, limit core.Size) core.Size {
	var rough, exact core.Size
	for _, process := range processes {
		rough += resident(process)
	}
	if rough <= limit {
		return rough
	}
	for _, process := range processes {
		proportional := core.Size(procfs.Read(process+"/smaps_rollup").After("Pss:")) * core.KiB
		exact += cmp.Or(proportional, resident(process))
	}
	return exact
}

// isIdle reads the state after the last bracket, as a process can put anything in its name.
func isIdle(process string, orAsleep bool) bool {
	stat, _ := os.ReadFile(process + "/stat")
	state := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(state, []byte(" T")) || orAsleep && bytes.HasPrefix(state, []byte(" S"))
}

func resident(process string) core.Size {
	return core.Size(procfs.Read(process+"/statm").Number(1) * int64(os.Getpagesize()))
}
