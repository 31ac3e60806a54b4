package guest

import (
	"errors"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/procfs"
)

// processTable holds the processes that the host started, and reaps all that ends in the box.
//
// One process runs at a time, and the others are stopped. Code can leave its process group, so an orphan that the guest
// adopts belongs to the process that was running when it appeared.
type processTable struct {
	// mu also guards each process's state. Nothing is reaped while it is held, so a child's PID stays that child's.
	mu   sync.Mutex
	byID map[wire.ProcessID]*process
	// current is the process that runs, or ran last.
	current *process
	// orphans are the adopted children that belong to a process which was current earlier.
	orphans map[int]*process
	started int
	// hasNeighbours is set for a parent and for each of its forks, which all have one guest.
	hasNeighbours bool
	// idleTimer drives watchIdle for the time since the last call.
	idleTimer *time.Timer

	// spawned wakes the reaper. Closing it ends the reaper once no child is left, which then closes reaped.
	spawned, reaped chan struct{}
}

func newProcessTable() *processTable {
	t := &processTable{
		byID: map[wire.ProcessID]*process{}, orphans: map[int]*process{},
		spawned: make(chan struct{}, 1), reaped: make(chan struct{}),
	}
	go t.reap()
	return t
}

// add starts a process with spawn, and makes it the current one.
func (t *processTable) add(p *process, spawn func() (pid int, err error)) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.switchTo(p)
	if p.pid, err = spawn(); err != nil {
		return err
	}
	t.byID[p.id] = p
	t.started++
	select {
	case t.spawned <- struct{}{}:
	default:
	}
	return nil
}

func (t *processTable) find(id wire.ProcessID) *process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id]
}

// close kills and reaps every process. Without a PID namespace, nothing else would.
func (t *processTable) close() {
	t.mu.Lock()
	t.signalAll(unix.SIGKILL)
	t.mu.Unlock()
	close(t.spawned)
	<-t.reaped
}

func (t *processTable) switchTo(p *process) {
	if last := t.current; last != nil && last != p && last.state != ended {
		for _, pid := range t.childrenOf(last) {
			t.orphans[pid] = last
		}
	}
	t.current, t.idleTimer = p, nil
}

func (t *processTable) owner(pid int) *process {
	if p := t.orphans[pid]; p != nil && p.state != ended {
		return p
	}
	for _, p := range t.byID {
		if p.pid == pid {
			return p
		}
	}
	return t.current
}

// childrenOf lists those of the guest's own children that belong to p.
func (t *processTable) childrenOf(p *process) (pids []int) {
	for _, child := range procfs.Children("self") {
		if pid, err := strconv.Atoi(child); err == nil && t.owner(pid) == p {
			pids = append(pids, pid)
		}
	}
	return pids
}

// signalAll reaches every process of the box: as the first process of a PID namespace, all the others in it. Without
// a namespace, code can't leave its process group.
func (t *processTable) signalAll(signal unix.Signal) {
	if t.hasNeighbours {
		// Once a fork's interpreter has ended, the first process of its box ends the rest.
		for _, p := range t.byID {
			_ = p.signalAlone(signal)
		}
		return
	}
	if os.Getpid() == 1 {
		_ = unix.Kill(-1, signal)
		return
	}
	for _, p := range t.byID {
		_ = unix.Kill(-p.pid, signal)
	}
}

// signal reaches p and what it started, and no other process.
func (t *processTable) signal(p *process, signal unix.Signal) {
	if len(t.byID) == 1 {
		t.signalAll(signal)
		return
	}
	if os.Getpid() == 1 {
		var family []int
		for queue := t.childrenOf(p); len(queue) > 0; queue = queue[1:] {
			family = append(family, queue[0])
			for _, child := range procfs.Children(strconv.Itoa(queue[0])) {
				if pid, err := strconv.Atoi(child); err == nil {
					queue = append(queue, pid)
				}
			}
		}
		for _, pid := range family {
			_ = unix.Kill(pid, signal)
		}
	}
	_ = unix.Kill(-p.pid, signal)
}

// pause stops all that is left in the box, so that a session uses no CPU between calls.
func (t *processTable) pause() {
	t.signalAll(unix.SIGSTOP)
	for _, p := range t.byID {
		p.stopped = true
	}
	t.watchIdle()
}

// awaitChild waits until a child can be reaped. It returns false if the guest has none.
func awaitChild(options int) bool {
	for {
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_ALL, 0, &info, options|unix.WEXITED|unix.WNOWAIT|unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

func (t *processTable) reap() {
	defer close(t.reaped)
	for range t.spawned {
		for awaitChild(0) {
			for _, report := range t.reapOne() {
				report()
			}
		}
	}
}

// reapOne reaps a child. It returns what must be told to the host, which can block and so is done without the lock.
func (t *processTable) reapOne() (reports []func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var status unix.WaitStatus
	var usage unix.Rusage
	pid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOHANG, &usage)
	if err != nil || pid == 0 {
		return nil
	}
	p := t.owner(pid)
	delete(t.orphans, pid)
	p.childCPU += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	p.peakRSS = max(p.peakRSS, usage.Maxrss<<10)
	switch {
	case pid != p.pid || p.state == ending || p.state == ended:
	case p.state == waiting:
		t.signal(p, unix.SIGKILL)
		t.remove(p)
		hangUp := t.started == 1 && !p.stopRequested && !t.hasNeighbours
		reports = append(reports, func() { p.reportLoss(hangUp) })
	default:
		p.noteExit(status)
	}
	if last := t.current; last.state == ending && !t.killRemains(last) {
		t.remove(last)
		if len(t.byID) > 0 {
			t.pause()
		}
		exit := last.withUsage(last.exit, 0, 0)
		reports = append(reports, func() { last.reportExit(exit) })
	}
	return reports
}

// killRemains kills what p left behind, and reports whether there was any. The children of those that it kills are
// adopted by the guest, and so are found the next time.
func (t *processTable) killRemains(p *process) (found bool) {
	if len(t.byID) == 1 {
		if found = awaitChild(unix.WNOHANG); found {
			t.signalAll(unix.SIGKILL)
		}
		return found
	}
	t.signalAll(unix.SIGSTOP) // so that nothing forks faster than it is killed
	remains := t.childrenOf(p)
	for _, pid := range remains {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	if len(remains) > 0 {
		_ = unix.Kill(-p.pid, unix.SIGKILL)
	}
	return len(remains) > 0
}

func (t *processTable) remove(p *process) {
	p.state = ended
	delete(t.byID, p.id)
}
