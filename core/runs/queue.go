package runs

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"sandbox/core"
)

// Limits bound how much runs and waits.
type Limits struct {
	// Slots is how many runs go on at once. One caller may fill them all.
	Slots int
	// Reserve is how many more runs may start for end users who have nothing running.
	Reserve int
	// Queue is how many runs may wait for a slot or for their session.
	Queue int
	// PerUser, if set, sends the most runs that one end user may have at once, or zero for no bound, until it is closed.
	PerUser <-chan int
}

// queue hands out slots fairly, first between apps and then between an app's end users. The calls to one session get
// theirs in the order of arrival.
type queue struct {
	limits Limits

	mu       sync.Mutex
	perUser  int
	running  int
	waiting  []*ticket
	apps     map[core.Caller]*usage
	users    map[core.Caller]*usage
	sessions map[core.SessionID][]*ticket
	clock    int
}

// usage is what one app or one end user has of the queue. Served is when it last got a slot, or else when it came.
type usage struct{ running, waiting, served int }

// purpose says what a ticket waits for.
type purpose int

const (
	// toRun waits for its session and for a slot.
	toRun purpose = iota
	// toUseFiles waits for its session's earlier calls, unless those wait for a person.
	toUseFiles
	// toClose waits for all of its session's earlier calls.
	toClose
)

// ticket is a place in the queue, and then a slot.
type ticket struct {
	queue *queue
	// session has no name for a call without one.
	session core.SessionID
	purpose purpose

	app, user *usage
	// called gives nil for a slot, or the error of a ticket that lost its place.
	called  chan error
	running bool
	// suspended is true while the run waits for a person, and resumed once it is back among the waiting.
	suspended, resumed bool
	// approved is true for a run that a person has decided on, which can't be turned away any more.
	approved bool
	// call is set for the ticket of a case, and cases has those of a call that run or wait.
	call  *ticket
	cases []*ticket
}

func newQueue(limits Limits) *queue {
	q := &queue{limits: limits, apps: map[core.Caller]*usage{}, users: map[core.Caller]*usage{}, sessions: map[core.SessionID][]*ticket{}}
	if limits.PerUser != nil {
		go q.followPerUser()
	}
	return q
}

func (q *queue) followPerUser() {
	for most := range q.limits.PerUser {
		q.mu.Lock()
		q.perUser = most
		q.serve()
		q.mu.Unlock()
	}
}

// appOf is a caller without its end user.
func appOf(caller core.Caller) core.Caller {
	caller.User = ""
	return caller
}

func errQueueFull() error {
	return core.Errorf(core.ErrBusy, "too many requests are waiting: try again in a moment")
}

// join does not wait. In a full queue, a caller with few places takes one from whoever has the most.
func (q *queue) join(session core.SessionID, purpose purpose) (*ticket, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := &ticket{queue: q, session: session, purpose: purpose}
	if session.Name != "" {
		q.sessions[session] = append(q.sessions[session], t)
	}
	if q.enqueue(t); q.turnAway(t) == t {
		return nil, errQueueFull()
	}
	return t, nil
}

// turnAway makes room for a ticket that has overfilled the queue, and gives the one that lost its place.
func (q *queue) turnAway(t *ticket) *ticket {
	if q.callsWaiting() <= q.limits.Queue || t.approved || !slices.Contains(q.waiting, t) {
		return nil
	}
	loser := t
	for _, other := range slices.Backward(q.waiting) {
		if !other.approved && cmp.Or(other.app.waiting-loser.app.waiting, other.user.waiting-loser.user.waiting) > 0 {
			loser = other
		}
	}
	q.drop(loser)
	loser.called <- errQueueFull()
	return loser
}

func (q *queue) enqueue(t *ticket) {
	q.clock++
	t.called = make(chan error, 1)
	t.app, t.user = usageOf(q.apps, appOf(t.session.Owner), q.clock), usageOf(q.users, t.session.Owner, q.clock)
	t.app.waiting++
	t.user.waiting++
	q.waiting = append(q.waiting, t)
	q.serve()
}

func usageOf(all map[core.Caller]*usage, key core.Caller, now int) *usage {
	if all[key] == nil {
		all[key] = &usage{served: now}
	}
	return all[key]
}

// serve starts all that may start: first whoever runs the least, and among those whoever was served longest ago.
func (q *queue) serve() {
	for {
		var t *ticket
		for _, other := range q.waiting {
			if q.hasRoom(other) && q.inOrder(other) && (t == nil || fairer(other, t)) {
				t = other
			}
		}
		if t == nil {
			return
		}
		if t.purpose == toRun {
			q.clock++
			q.running++
			for _, u := range []*usage{t.app, t.user} {
				u.running, u.served = u.running+1, q.clock
			}
			t.running = true
		}
		q.dequeue(t)
		t.called <- nil
	}
}

func fairer(a, b *ticket) bool {
	return cmp.Or(a.app.running-b.app.running, a.app.served-b.app.served, a.user.running-b.user.running, a.user.served-b.user.served, a.rank()-b.rank()) < 0
}

// hasRoom keeps half of the reserve for apps that run nothing, since an app can name any number of end users.
func (q *queue) hasRoom(t *ticket) bool {
	room := q.limits.Slots
	switch {
	case t.purpose != toRun:
		return true
	case q.perUser > 0 && t.user.running >= q.perUser:
		return false
	case t.app.running == 0:
		room += q.limits.Reserve
	case t.user.running == 0:
		room += q.limits.Reserve / 2
	}
	return q.running < room
}

// inOrder lets a new call be admitted while the calls before it wait for a person, so that it can ask for its own approval.
func (q *queue) inOrder(t *ticket) bool {
	line := q.sessions[t.session]
	if len(line) == 0 || line[0] == t {
		return true
	}
	return !t.resumed && t.purpose != toClose && line[0].suspended &&
		!slices.ContainsFunc(line[:slices.Index(line, t)], func(earlier *ticket) bool { return !earlier.suspended && (t.purpose == toUseFiles || !earlier.resumed) })
}

// dequeue takes a ticket out of the waiting, if it is there, and forgets callers who have nothing left.
func (q *queue) dequeue(t *ticket) {
	if i := slices.Index(q.waiting, t); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		t.app.waiting--
		t.user.waiting--
	}
	forgetIdle(q.apps, appOf(t.session.Owner))
	forgetIdle(q.users, t.session.Owner)
}

func forgetIdle(all map[core.Caller]*usage, key core.Caller) {
	if u := all[key]; u != nil && u.running+u.waiting == 0 {
		delete(all, key)
	}
}

// vacate gives up a ticket's slot or its place among the waiting, but not its place in its session.
func (q *queue) vacate(t *ticket) {
	if t.running {
		t.running = false
		q.running--
		t.app.running--
		t.user.running--
	}
	q.dequeue(t)
}

func (q *queue) drop(t *ticket) {
	q.vacate(t)
	q.dropCases(t)
	if q.sessions[t.session] = slices.DeleteFunc(q.sessions[t.session], func(other *ticket) bool { return other == t }); len(q.sessions[t.session]) == 0 {
		delete(q.sessions, t.session)
	}
	q.serve()
}

func (q *queue) load() (running, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.running, q.callsWaiting()
}

// wait returns once the ticket has a slot, and reports whether it had none at first.
func (t *ticket) wait(ctx context.Context) (waited bool, err error) {
	waited = len(t.called) == 0
	select {
	case err := <-t.called:
		return waited, cmp.Or(ctx.Err(), err)
	case <-ctx.Done():
		return waited, ctx.Err()
	}
}

func (t *ticket) suspend() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.suspended = true
	t.queue.vacate(t)
	t.queue.serve()
}

// resume puts the ticket among the waiting again.
func (t *ticket) resume() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.suspended, t.resumed, t.approved = false, true, t.approved || t.suspended
	t.queue.vacate(t)
	t.queue.enqueue(t)
	t.queue.turnAway(t)
}

func (t *ticket) next() bool {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	line := t.queue.sessions[t.session]
	return len(line) == 0 || line[0] == t
}

// leave ends the ticket. A second call does nothing.
func (t *ticket) leave() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.queue.drop(t)
}
