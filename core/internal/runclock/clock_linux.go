package runclock

import (
	"sync"
	"time"
)

// interval is how long a program can be over a limit unseen, on a machine that has CPU to spare.
const interval = 20 * time.Millisecond

// Times are what a clock has counted, or its limits.
type Times struct {
	CPU, Elapsed time.Duration
}

// Clock times the descendants of a process that adopts their orphans.
type Clock struct {
	root     int
	limits   Times
	cpus     int
	heldUp   func() bool
	exceeded func(Times)

	mu      sync.Mutex
	timer   *time.Timer
	stopped bool
	counted Times
	// sampled adds up what each process was seen to use. Unlike a sample's total, it keeps the time of a child whose
	// parent ignores SIGCHLD, which the kernel adds to nobody's.
	sampled     time.Duration
	first, last sample
}

// Start starts a clock for programs that may use that many CPUs at once. It calls exceeded once if they pass a limit.
// While heldUp says that they may be waiting for sandbox, that counts as a wait for a CPU.
func Start(root int, limits Times, cpus int, heldUp func() bool, exceeded func(Times)) *Clock {
	c := &Clock{root: root, limits: limits, cpus: max(cpus, 1), heldUp: heldUp, exceeded: exceeded, first: takeSample(root, sample{})}
	// A child that is reaped during a sample can be missed, and its whole life would then count.
	for c.first.reaped != reapedCPU(root) {
		c.first = takeSample(root, c.first)
	}
	c.last = c.first
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(interval, c.tick)
	return c
}

func (c *Clock) tick() {
	if counted, over := c.check(); over {
		c.exceeded(counted)
	}
}

func (c *Clock) check() (counted Times, over bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return c.counted, false
	}
	// A program can be woken, or can fill its pipe, during the sample.
	wasHeldUp, now := c.heldUp(), takeSample(c.root, c.last)
	if now.runnable == 0 && (wasHeldUp || c.heldUp()) {
		now.runnable = 1
	}
	c.advance(now)
	if over = c.counted.CPU > c.limits.CPU || c.counted.Elapsed > c.limits.Elapsed; !over {
		c.timer.Reset(interval)
	}
	return c.counted, over
}

// Stop gives the final count. If the root may have ended, reaped is the CPU time of all that it ever waited for.
func (c *Clock) Stop(reaped time.Duration) Times {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.timer.Stop()
	last := takeSample(c.root, c.last)
	last.total = max(last.total, reaped)
	c.advance(last)
	return c.counted
}

func (c *Clock) advance(now sample) {
	for pid, used := range now.own {
		if before := c.last.own[pid]; before <= used { // otherwise it is a new process with an old number
			used -= before
		}
		c.sampled += used
	}
	// Either count can be too low, and neither too high.
	cpu := max(c.counted.CPU, now.total-c.first.total, c.sampled)
	passed := now.at.Sub(c.last.at)
	// While threads want a CPU, only the time that their work would take on an idle machine counts.
	if runnable := max(now.runnable, c.last.runnable); runnable > 0 {
		passed = min(passed, (cpu-c.counted.CPU)/time.Duration(min(runnable, c.cpus)))
	}
	c.counted, c.last = Times{CPU: cpu, Elapsed: c.counted.Elapsed + passed}, now
}
