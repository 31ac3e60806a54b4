package runs

import (
	"context"
	"errors"
	"time"

	"sandbox/core"
)

// busyRetry is how soon a patient submission tries again.
const busyRetry = 20 * time.Millisecond

// SubmitPatiently is Submit for a caller that would rather wait than get [core.ErrBusy]. It waits outside the queue, so
// it takes no more places there than any other.
func (c *Client) SubmitPatiently(ctx context.Context, s Submission) (core.Result, error) {
	return c.submitPatiently(ctx, s, func(*Run) {})
}

func (c *Client) submitPatiently(ctx context.Context, s Submission, queued func(*Run)) (core.Result, error) {
	for delay := busyRetry; ; delay = min(2*delay, time.Second) {
		l, runCtx, err := c.enqueuePatiently(ctx, s)
		if err != nil {
			return core.Result{}, err
		}
		queued(l.run)
		// A run is busy only before its code starts, as when it loses its place to a caller with fewer.
		if outcome := l.complete(runCtx); !errors.Is(outcome.Err, core.ErrBusy) || !pause(ctx, delay) {
			return outcome.Result, outcome.Err
		}
	}
}

// enqueuePatiently has one of an end user's submissions try at a time, so they enter the queue in their order.
func (c *Client) enqueuePatiently(ctx context.Context, s Submission) (*lifecycle, context.Context, error) {
	done, err := c.manager.patient.Wait(ctx, c.owner(s.Caller))
	if err != nil {
		return nil, nil, err
	}
	defer done()
	for {
		l, runCtx, err := c.enqueue(ctx, s)
		if !errors.Is(err, core.ErrBusy) || !pause(ctx, busyRetry) {
			return l, runCtx, err
		}
	}
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
