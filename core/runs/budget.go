package runs

import (
	"context"
	"sync"

	"sandbox/core"
)

// Budget divides a resource, such as memory or connections, between callers. It is safe for concurrent use.
//
// An app may use three quarters of what the other apps leave, and an end user two thirds of what the app's other end
// users leave of that. So one end user alone gets half of the capacity, and nobody can take all that is left.
type Budget struct {
	capacity int64

	mu   sync.Mutex
	used tally
	// freed is closed at the next release. It is nil while nobody waits.
	freed chan struct{}
}

// NewBudget makes a budget of the given capacity.
func NewBudget(capacity int) *Budget { return &Budget{capacity: int64(capacity), used: newTally()} }

func (b *Budget) fits(caller core.Caller, n int) bool {
	app, user := int64(b.used.apps[appOf(caller)]), int64(b.used.users[caller])
	appLimit := (b.capacity - int64(b.used.total) + app) * 3 / 4
	userLimit := (appLimit - app + user) * 2 / 3
	return user+int64(n) <= userLimit
}

// Lease is what one request has taken from a [Budget].
type Lease struct {
	budget *Budget
	caller core.Caller
	// The budget's mutex guards these.
	taken    int
	released bool
}

// Lease starts an empty lease.
func (b *Budget) Lease(caller core.Caller) *Lease { return &Lease{budget: b, caller: caller} }

// TryAcquire adds n to the lease, and reports whether the caller's limit allowed that.
func (l *Lease) TryAcquire(n int) bool { return l.acquire(n) == nil }

// Acquire waits until it can add n to the lease. A caller that waits delays no other caller.
func (l *Lease) Acquire(ctx context.Context, n int) error {
	for {
		freed := l.acquire(n)
		if freed == nil {
			return nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// acquire gives nil on success, and otherwise a channel that is closed when it is worth trying again.
func (l *Lease) acquire(n int) <-chan struct{} {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case n <= 0 || l.released:
		return nil
	case b.fits(l.caller, n):
		l.taken += n
		b.used.add(l.caller, n)
		return nil
	case b.freed == nil:
		b.freed = make(chan struct{})
	}
	return b.freed
}

// Release gives everything back. After that the lease takes nothing more, so work that outlives its request can't leak.
func (l *Lease) Release() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used.add(l.caller, -l.taken)
	if l.taken > 0 && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
	l.taken, l.released = 0, true
}
