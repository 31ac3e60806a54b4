package httpapi

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"sandbox/core"
)

// queue hands out slots fairly: first between apps, then between an app's end users.
type queue struct {
	slots, depth int

	mu      sync.Mutex
	running int
	waiting []*ticket
	apps    map[string]*share
	users   map[core.Caller]*share
	clock   int
}

// share is what one app or one end user has of the queue. Turn is when it was last served, or else when it came.
type share struct{ running, waiting, turn int }

// ticket is a place in the queue, and then a slot.
type ticket struct {
	queue     *queue
	caller    core.Caller
	app, user *share
	// called gives nil for a slot, or the error of a ticket that lost its place.
	called  chan error
	running bool
	// returning holds for a run that was accepted earlier, which can't be turned away any more.
	returning bool
}

func newQueue(slots, depth int) *queue {
	return &queue{slots: slots, depth: depth, apps: map[string]*share{}, users: map[core.Caller]*share{}}
}

func errQueueFull() error {
	return core.Errorf(core.ErrBusy, "too many requests are waiting: try again in a moment")
}

// join does not wait. In a full queue, a caller with few places takes one from whoever has the most.
func (q *queue) join(caller core.Caller, returning bool) (*ticket, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.clock++
	t := &ticket{queue: q, caller: caller, called: make(chan error, 1), returning: returning}
	t.app, t.user = shareOf(q.apps, caller.Name, q.clock), shareOf(q.users, caller, q.clock)
	t.app.waiting++
	t.user.waiting++
	q.waiting = append(q.waiting, t)
	q.serve()
	if returning || len(q.waiting) <= q.depth {
		return t, nil
	}
	loser := t
	for _, other := range slices.Backward(q.waiting) {
		if !other.returning && cmp.Or(other.app.waiting-loser.app.waiting, other.user.waiting-loser.user.waiting) > 0 {
			loser = other
		}
	}
	q.remove(loser)
	if loser == t {
		return nil, errQueueFull()
	}
	loser.called <- errQueueFull()
	return t, nil
}

func shareOf[K comparable](shares map[K]*share, key K, now int) *share {
	if shares[key] == nil {
		shares[key] = &share{turn: now}
	}
	return shares[key]
}

// serve gives each free slot to whoever runs the least, and among those to whoever has waited the longest.
func (q *queue) serve() {
	for q.running < q.slots && len(q.waiting) > 0 {
		t := slices.MinFunc(q.waiting, func(a, b *ticket) int {
			return cmp.Or(a.app.running-b.app.running, a.app.turn-b.app.turn, a.user.running-b.user.running, a.user.turn-b.user.turn)
		})
		q.clock++
		q.running++
		for _, s := range []*share{t.app, t.user} {
			s.running, s.turn = s.running+1, q.clock
		}
		t.running = true
		q.remove(t)
		t.called <- nil
	}
}

// remove takes a ticket out of the line, if it is there, and forgets shares that hold nothing.
func (q *queue) remove(t *ticket) {
	if i := slices.Index(q.waiting, t); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		t.app.waiting--
		t.user.waiting--
	}
	forgetIdle(q.apps, t.caller.Name)
	forgetIdle(q.users, t.caller)
}

func forgetIdle[K comparable](shares map[K]*share, key K) {
	if s := shares[key]; s != nil && s.running+s.waiting == 0 {
		delete(shares, key)
	}
}

func (q *queue) load() (running, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.running, len(q.waiting)
}

// wait returns once the ticket has a slot.
func (t *ticket) wait(ctx context.Context) error {
	select {
	case err := <-t.called:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// leave gives up the place or the slot. A second call does nothing.
func (t *ticket) leave() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if t.running {
		t.running = false
		q.running--
		t.app.running--
		t.user.running--
	}
	q.remove(t)
	q.serve()
}
