package httpapi

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"sandbox/core"
)

// pendingPoll is how soon the server sees what another process did to an approval.
const pendingPoll = 200 * time.Millisecond

// pendingWatch reads the pending approvals once for all who wait on them, and not at all while nobody does.
type pendingWatch struct {
	approver core.Approver
	watchers atomic.Int32
	stale    chan struct{}

	mu     sync.Mutex
	latest *pendingSet
}

// pendingSet is one reading: the owners of the pending approvals by id. Outdated is closed at the next reading.
type pendingSet struct {
	owners   map[string]core.Caller
	outdated chan struct{}
}

func newPendingWatch(approver core.Approver) *pendingWatch {
	return &pendingWatch{approver: approver, stale: make(chan struct{}, 1), latest: &pendingSet{outdated: make(chan struct{})}}
}

func (w *pendingWatch) poll(ctx context.Context) {
	for {
		var tick <-chan time.Time
		if w.watchers.Load() > 0 {
			tick = time.After(pendingPoll)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-w.stale:
		}
		if owners, err := w.read(ctx); err == nil {
			w.mu.Lock()
			close(w.latest.outdated)
			w.latest = &pendingSet{owners, make(chan struct{})}
			w.mu.Unlock()
		}
	}
}

func (w *pendingWatch) read(ctx context.Context) (map[string]core.Caller, error) {
	pending, err := w.approver.PendingApprovals(ctx)
	owners := map[string]core.Caller{}
	for _, approval := range pending {
		owners[approval.ID] = approval.Caller
	}
	return owners, err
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
	w.watchers.Add(1)
	w.refresh()
	return func() { w.watchers.Add(-1) }
}

// awaitDecision returns when an approval is no longer pending, or the wait is over.
func (w *pendingWatch) awaitDecision(ctx context.Context, id string, wait time.Duration) {
	set := w.current()
	defer w.watch()()
	for over := time.After(wait); ; {
		select {
		case <-ctx.Done():
			return
		case <-over:
			return
		case <-set.outdated:
		}
		set = w.current()
		if _, listed := set.owners[id]; listed {
			continue
		}
		// The reading may have begun before the approval was stored.
		if approval, err := w.approver.Approval(ctx, id); errors.Is(err, core.ErrNotFound) || err == nil && approval.State != core.ApprovalPending {
			return
		}
	}
}
