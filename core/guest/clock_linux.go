package guest

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/internal/runclock"
)

// startClock times the next step. The box's other processes are stopped, so all that is used from now on is that step's.
func (g *guest) startClock(limits wire.Clock) error {
	g.sending.Lock()
	defer g.sending.Unlock()
	var clock *runclock.Clock
	heldUp := func() bool { return g.processes.holdsUp(limits.WholeInput) }
	clock = runclock.Start(cmp.Or(g.firstPID, os.Getpid()), runclock.Times{CPU: limits.CPU, Elapsed: limits.Elapsed}, limits.CPUs, heldUp, func(counted runclock.Times) {
		g.sending.Lock()
		defer g.sending.Unlock()
		if g.clock == clock { // otherwise the exit has been sent
			_, _ = g.stream.Write(wire.AppendJSON(nil, wire.KindTimeUp, wire.TimeUp{OfCPU: counted.CPU > limits.CPU}))
		}
	})
	g.clock = clock
	return nil
}

// stopClock adds the clock's count to an exit, if the step had a clock. The caller holds g.sending.
func (g *guest) stopClock(exit *wire.Exit) {
	if g.clock == nil {
		return
	}
	counted := g.clock.Stop(g.reapedCPU)
	g.clock, exit.CPU, exit.Elapsed = nil, counted.CPU, counted.Elapsed
}

// holdsUp reports whether the running program may be waiting for sandbox to take its output, or to bring more of an
// input that the host has whole.
func (t *processTable) holdsUp(wholeInput bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.byID {
		if p.state != running && p.state != inCell || p.terminal != 0 {
			continue
		}
		if wholeInput && p.stdin.isStarved() {
			return true
		}
		for _, stream := range p.outputs {
			// Writes that don't fit a page together can fill a pipe with half of its capacity.
			if size, _ := unread(stream.pipe); size >= pipeCapacity/2 {
				return true
			}
		}
	}
	return false
}

// unread counts the bytes in a pipe. It takes either end.
func unread(pipe *os.File) (size int, isOpen bool) {
	raw, err := pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { size, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return size, err == nil
}
