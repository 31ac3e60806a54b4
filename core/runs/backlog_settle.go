package runs

import (
	"context"
	"errors"
	"time"

	"sandbox/core"
)

const (
	// maxOutage is how long a submission waits for what it lacks, such as workers that start after the server.
	maxOutage     = 10 * time.Minute
	maxRetryDelay = 15 * time.Second
)

// settle takes a submission to its end, unless the backlog stops first. It calls makeRoom if it has to wait for a person.
func (b *Backlog) settle(e *backlogEntry, makeRoom func()) {
	s, ok := b.obtainResult(e, makeRoom)
	b.mu.Lock()
	delete(b.entries, e.id)
	b.mu.Unlock()
	close(e.done)
	if !ok || !s.Notify {
		return
	}
	if b.processor.Notify(b.ctx, s); b.ctx.Err() == nil {
		s.Notify = false
		b.update(s)
	}
}

func (b *Backlog) obtainResult(e *backlogEntry, makeRoom func()) (s core.Submission, ok bool) {
	var err error
	b.retry(func() bool {
		s, err = b.store.Get(b.ctx, e.owner, e.id, true)
		return err == nil || errors.Is(err, core.ErrNotFound)
	})
	if err != nil || s.Result != nil {
		return s, err == nil
	}
	interrupted := false
	s.Result = b.processor.Process(s, func(call core.Call) (core.Result, error) {
		call.Ask = func(_ context.Context, approval core.Approval, _ bool) time.Duration {
			makeRoom()
			return time.Until(approval.Expires)
		}
		result, err := b.run(e, s.Token, call)
		interrupted = b.manager.registry.isClosed() && (err != nil || result.Status == core.StatusCancelled)
		return result, err
	})
	s.Finished = time.Now().UTC()
	return s, !interrupted && b.update(s)
}

func (b *Backlog) run(e *backlogEntry, token core.Token, call core.Call) (result core.Result, err error) {
	// The manager ends the run at a shutdown, after its grace period.
	ctx, c, began := context.Background(), b.manager.restore(token, e.owner), time.Now()
	b.retry(func() bool {
		if err = c.Verify(ctx); err != nil {
			return errors.Is(err, core.ErrUnauthenticated)
		}
		result, err = c.submitPatiently(ctx, Submission{Call: call}, func(r *Run) {
			b.mu.Lock()
			defer b.mu.Unlock()
			e.run = r
		})
		return !errors.Is(err, core.ErrUnavailable) || !errors.Is(err, core.ErrNotStarted) || time.Since(began) > maxOutage
	})
	return result, err
}

// update tries at least once, so a run that ends during a shutdown keeps its result.
func (b *Backlog) update(s core.Submission) bool {
	return b.retry(func() bool { return b.store.Update(context.Background(), s) == nil })
}

// retry reports whether try succeeded before the backlog stopped.
func (b *Backlog) retry(try func() bool) bool {
	for delay := 250 * time.Millisecond; !try(); delay = min(2*delay, maxRetryDelay) {
		if !pause(b.ctx, delay) {
			return false
		}
	}
	return true
}
