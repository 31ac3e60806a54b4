package runner

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
)

const (
	// killGrace is how long a guest has to report after a kill, before it is given up on.
	killGrace = 3 * time.Second
	// sendTimeout bounds handing a guest its files and orders.
	sendTimeout = time.Minute
	// slowWrite tells a reader that stalls, such as a pager, from one that keeps up.
	slowWrite = 100 * time.Millisecond
)

// ending is how a wait on a step ended. Exit and Message are both nil if the box was lost to a limit.
type ending struct {
	link.Event
	core.Usage
	// stoppedAs is set if the host cut the step short.
	stoppedAs core.Status
	duration  time.Duration
}

// supervise sends the queued orders, and holds the step to its limits until it exits or its worker speaks.
func (s *station) supervise(ctx context.Context, timeout time.Duration, stdout, stderr io.Writer) (ending, error) {
	return s.watch(ctx, timeout, func(stop *stopper) (link.Event, error) {
		return s.link.Wait(stop.guard(stdout), stop.guard(stderr))
	})
}

// superviseToExit is supervise for a step that has user code in it, whose messages mean nothing.
func (s *station) superviseToExit(ctx context.Context, timeout time.Duration, stdout, stderr io.Writer) (ending, error) {
	return s.watch(ctx, timeout, func(stop *stopper) (link.Event, error) {
		for {
			if event, err := s.link.Wait(stop.guard(stdout), stop.guard(stderr)); err != nil || event.Exit != nil {
				return event, err
			}
		}
	})
}

func (s *station) watch(ctx context.Context, timeout time.Duration, wait func(*stopper) (link.Event, error)) (ending, error) {
	if err := ctx.Err(); err != nil {
		return ending{}, err
	}
	began := time.Now()
	s.link.SetDeadline(began.Add(sendTimeout))
	if err := s.link.Flush(); err != nil {
		return ending{}, err
	}
	s.link.SetDeadline(time.Time{})

	stop := &stopper{link: s.link}
	deadline := time.AfterFunc(timeout, func() { stop.as(core.StatusTimeout) })
	defer deadline.Stop()
	defer context.AfterFunc(ctx, func() { stop.as(core.StatusCancelled) })()
	usage := s.box.Meter(func() { stop.as(core.StatusError) })

	event, err := wait(stop)
	e := ending{Event: event, duration: time.Since(began), stoppedAs: stop.finish(), Usage: usage()}
	e.addCgroupReport()
	if e.Exit != nil && !e.Exit.Killed {
		e.stoppedAs = "" // it had ended by itself, and only its output was still on the way
	}
	if errors.Is(err, link.ErrLost) && (e.stoppedAs != "" || e.OutOfMemory) {
		err = nil
	}
	return e, err
}

// stopper ends a step, for the first reason that comes up.
type stopper struct {
	link *link.Link

	mu       sync.Mutex
	reason   core.Status
	finished bool
}

func (s *stopper) as(reason core.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reason == "" && !s.finished {
		s.reason = reason
		s.link.SetDeadline(time.Now().Add(killGrace))
		s.link.Kill()
	}
}

func (s *stopper) finish() core.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished = true
	return s.reason
}

// guard cancels the step when its reader is gone, and does not hold a slow reader against the guest's grace.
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
