package runner

import (
	"sync/atomic"
	"time"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// maxCPUWait is how long a step with a clock may wait for a CPU in all. The host's own deadline is that much later.
const maxCPUWait = 5 * time.Minute

var errStarved = core.Errorf(core.ErrUnavailable,
	"the program was stopped without a result, because it waited over %s for a CPU: send it again when the machine is less busy", maxCPUWait)

// clock has the guest time a step, so that the step's result does not depend on how busy the machine is. A nil clock is
// that of a step with no limit on its CPU time.
type clock struct {
	cpuTime time.Duration
	stop    *stopper
	// timeUp is set once the guest has said that a limit was passed, and starved if the host's deadline came first.
	timeUp  *wire.TimeUp
	starved atomic.Bool
}

// startClock comes just before the step that runs the job's code is queued.
func (s *instance) startClock(job core.Job) {
	if job.CPUTime == 0 {
		return
	}
	c := &clock{cpuTime: job.CPUTime}
	_, inMemory := job.Stdin.(interface{ Len() int })
	limits := wire.Clock{CPU: job.CPUTime, Elapsed: job.Timeout, CPUs: s.resources.CPUs, WholeInput: inMemory || job.Stdin == nil}
	s.link.StartClock(limits, func(which wire.TimeUp) {
		c.timeUp = &which
		c.stop.as(core.StatusTimeout)
	})
	s.clock = c
}

// deadline starts the host's own timer for the step.
func (c *clock) deadline(stop *stopper, timeout time.Duration) *time.Timer {
	if c == nil {
		return time.AfterFunc(timeout, func() { stop.as(core.StatusTimeout) })
	}
	c.stop = stop
	return time.AfterFunc(timeout+maxCPUWait, func() {
		c.starved.Store(true)
		stop.as(core.StatusTimeout)
	})
}

// judge goes by the final count, so a program that ends between two of the guest's samples gets no more time than another.
func (c *clock) judge(e *stepResult) error {
	switch {
	case c == nil || e.stoppedAs != "" && e.stoppedAs != core.StatusTimeout:
	case e.stoppedAs != "" && c.timeUp != nil:
		e.OutOfCPU = c.timeUp.OfCPU
	case e.exit != nil && e.exit.CPU > c.cpuTime:
		e.stoppedAs, e.OutOfCPU = core.StatusTimeout, true
	case e.stoppedAs != "" && c.starved.Load():
		return errStarved
	}
	return nil
}

// deduct takes a step that has run the job's code off the job's time.
func deduct(job *core.Job, step stepResult) {
	if job.CPUTime == 0 {
		job.Timeout -= step.duration
		return
	}
	job.Timeout, job.CPUTime = job.Timeout-max(step.exit.Elapsed, 0), max(job.CPUTime-max(step.exit.CPU, 0), 1)
}

// startBuildClock keeps the build of a job that has a clock from depending on how busy the machine is, too.
func (s *instance) startBuildClock(job core.Job) {
	if limit := job.BuildLimits.Timeout; job.CPUTime > 0 {
		s.startClock(core.Job{Timeout: limit, CPUTime: limit * time.Duration(s.resources.CPUs)})
	}
}
