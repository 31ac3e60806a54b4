package runs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"sandbox/core"
)

// sees reports whether an approval of the given caller's is this client's business.
func (c *Client) sees(owner core.Caller) bool {
	if c.caller.User != "" {
		return owner == c.caller
	}
	return c.isAdmin() || appOf(owner) == c.caller
}

// PendingApprovals implements [core.Approver].
func (c *Client) PendingApprovals(ctx context.Context) ([]core.Approval, error) {
	if err := c.Require(core.RoleApprove); err != nil {
		return nil, err
	}
	pending, err := c.manager.options.Service.PendingApprovals(ctx)
	return slices.DeleteFunc(pending, func(a core.Approval) bool { return !c.sees(a.Caller) }), c.Redact(err)
}

// Approval implements [core.Approver].
func (c *Client) Approval(ctx context.Context, id string) (core.Approval, error) {
	if err := c.Require(core.RoleApprove); err != nil {
		return core.Approval{}, err
	}
	approval, err := c.manager.options.Service.Approval(ctx, id)
	if errors.Is(err, core.ErrNotFound) || err == nil && !c.sees(approval.Caller) {
		return core.Approval{}, core.NoApproval(id)
	}
	return approval, c.Redact(err)
}

// Decide implements [core.Approver].
func (c *Client) Decide(ctx context.Context, id string, approve bool, by core.Caller) error {
	if _, err := c.Approval(ctx, id); err != nil {
		return err
	}
	defer c.manager.pending.refresh()
	return c.Redact(c.manager.options.Service.Decide(context.WithoutCancel(ctx), id, approve, c.person(by)))
}

// Withdraw implements [core.Withdrawer].
func (c *Client) Withdraw(ctx context.Context, id string, why core.Cancellation) error {
	if _, err := c.Approval(ctx, id); err != nil {
		return err
	}
	withdrawer, can := c.manager.options.Service.(core.Withdrawer)
	if !can {
		return errors.ErrUnsupported
	}
	defer c.manager.pending.refresh()
	why.By = c.person(why.By)
	return c.Redact(withdrawer.Withdraw(context.WithoutCancel(ctx), id, why))
}

// pendingPoll is how soon listeners hear what another process did to an approval.
const pendingPoll = 200 * time.Millisecond

// pendingWatch reads the pending approvals once for all listeners, and not at all while there is none.
type pendingWatch struct {
	approver core.Approver
	stale    chan struct{}

	mu       sync.Mutex
	watchers int
	stop     context.CancelFunc
	latest   *pendingSet
}

// pendingSet is one reading. Outdated is closed at the next.
type pendingSet struct {
	approvals []core.Approval
	outdated  chan struct{}
}

func newPendingWatch(approver core.Approver) *pendingWatch {
	return &pendingWatch{approver: approver, stale: make(chan struct{}, 1), latest: &pendingSet{outdated: make(chan struct{})}}
}

func (w *pendingWatch) poll(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pendingPoll):
		case <-w.stale:
		}
		if approvals, err := w.approver.PendingApprovals(ctx); err == nil {
			w.mu.Lock()
			close(w.latest.outdated)
			w.latest = &pendingSet{approvals, make(chan struct{})}
			w.mu.Unlock()
		}
	}
}

// refresh asks for a reading now.
func (w *pendingWatch) refresh() {
	select {
	case w.stale <- struct{}{}:
	default:
	}
}

func (w *pendingWatch) current() *pendingSet {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest
}

// watch keeps the readings coming until stop is called.
func (w *pendingWatch) watch() (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watchers++; w.watchers == 1 {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(context.Background())
		go w.poll(ctx)
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.watchers--; w.watchers == 0 {
			w.stop()
		}
	}
}
