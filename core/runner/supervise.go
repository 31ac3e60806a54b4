package runner

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

const (
	// killGrace is how long a guest has to report after a kill, before the host stops waiting.
	killGrace = 3 * time.Second
	// interruptGrace is how long a cell has to end after an interrupt, before it is killed.
	interruptGrace = 2 * time.Second
	// stackGrace is how long an interpreter has to say where its code was at the time limit, before it is killed.
	stackGrace = 500 * time.Millisecond
	// sendTimeout bounds handing a guest its files and orders.
	sendTimeout = time.Minute
	// slowWrite tells a reader that stalls, such as a pager, from one that keeps up.
	slowWrite = 100 * time.Millisecond
)

// stepResult says how a step ended.
type stepResult struct {
	// exit is nil if the box was lost.
	exit *wire.Exit
	core.Usage
	// stoppedAs is set if the host cut the step short.
	stoppedAs core.Status
	duration  time.Duration
	// lost is true if the box received its orders and then ended for an unknown reason.
	lost bool
}

// answered reports whether the step's interpreter is still there.
func (e stepResult) answered() bool { return e.exit != nil && len(e.exit.Answer) > 0 }

// ready reports whether an interpreter has started, and was not being stopped as it did.
func (e stepResult) ready() bool { return e.answered() && e.stoppedAs == "" }

// supervise sends the queued orders, and enforces the step's limits until it exits or its interpreter answers.
func (s *instance) supervise(ctx context.Context, p process, isCell bool, timeout time.Duration, stdout, stderr io.Writer) (stepResult, error) {
	clock := s.clock
	s.clock = nil
	if err := ctx.Err(); err != nil {
		return stepResult{}, notStarted(err)
	}
	began := time.Now()
	s.link.SetDeadline(began.Add(sendTimeout))
	if err := s.link.Flush(); err != nil {
		return stepResult{}, err
	}
	s.link.SetDeadline(time.Time{})

	stop := &stopper{link: s.link, process: p, interruptFirst: isCell}
	if in, ok := p.(*interpreter); ok {
		stop.stackSignal = in.stackSignal
	}
	defer clock.deadline(stop, timeout).Stop()
	defer context.AfterFunc(ctx, func() { stop.as(core.StatusCancelled) })()
	usage := s.box.Meter(func() { stop.as(core.StatusError) })

	exit, err := p.Wait(stop.guard(stdout), stop.guard(stderr))
	e := stepResult{exit: exit, duration: time.Since(began), stoppedAs: stop.finish(), Usage: usage()}
	e.addCgroupReport()
	// A cgroup's peak covers the box's whole life, so it is this call's only if it has risen.
	if s.inSession && e.PeakMemory <= s.peakMemory {
		e.PeakMemory = 0
	}
	s.peakMemory = max(s.peakMemory, e.PeakMemory)
	if exit != nil && !exit.Killed {
		e.stoppedAs = "" // it had ended by itself, and only its output was still on the way
	}
	if errors.Is(err, link.ErrLost) && (e.stoppedAs != "" || e.OutOfMemory) {
		err = nil
	}
	e.lost = errors.Is(err, link.ErrLost)
	if err == nil {
		err = clock.judge(&e)
	}
	return e, err
}

// stopper ends a step, for the first reason that comes up.
type stopper struct {
	link    *link.Link
	process process
	// interruptFirst lets a session's interpreter abandon the cell, and so keep its variables.
	interruptFirst bool
	stackSignal    string

	mu       sync.Mutex
	reason   core.Status
	finished bool
}

func (s *stopper) as(reason core.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reason != "" || s.finished {
		return
	}
	s.reason = reason
	if !s.interruptFirst || reason == core.StatusError {
		s.kill()
		return
	}
	s.link.SetDeadline(time.Now().Add(interruptGrace + killGrace))
	s.process.Interrupt()
	// An interpreter can sleep through a signal that comes just before a blocking call.
	s.unlessFinished(interruptGrace/2, s.process.Interrupt)
	s.unlessFinished(interruptGrace, s.kill)
}

func (s *stopper) unlessFinished(after time.Duration, do func()) {
	time.AfterFunc(after, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.finished {
			do()
		}
	})
}

func (s *stopper) kill() {
	if s.reason != core.StatusTimeout || s.stackSignal == "" {
		s.link.SetDeadline(time.Now().Add(killGrace))
		s.process.Kill()
		return
	}
	s.link.SetDeadline(time.Now().Add(stackGrace + killGrace))
	s.process.Expire(s.stackSignal)
	s.unlessFinished(stackGrace, s.process.Kill)
}

func (s *stopper) finish() core.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished = true
	return s.reason
}

// guard cancels the step when its reader is gone, and extends the guest's grace period while a slow reader blocks it.
func (s *stopper) guard(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		began := time.Now()
		if _, err := w.Write(p); err != nil {
			s.as(core.StatusCancelled)
		}
		if time.Since(began) > slowWrite {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.reason != "" {
				s.link.SetDeadline(time.Now().Add(killGrace))
			}
		}
		return len(p), nil
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
