package runs

import (
	"context"
	"slices"
	"sync"
	"time"

	"sandbox/core"
)

const (
	// adoptInterval is how soon a backlog takes over from another process that has ended.
	adoptInterval  = 2 * time.Second
	expireInterval = time.Hour
)

// Processor gives stored submissions their meaning.
type Processor interface {
	// Process gives a submission's result, which is not empty. It has run execute the code.
	Process(s core.Submission, run func(core.Call) (core.Result, error)) []byte
	// Notify is called once the result of a submission with Notify is stored. It returns soon after ctx has ended.
	Notify(ctx context.Context, s core.Submission)
}

// Backlog runs stored submissions, each at least once, whatever becomes of the process that accepted it. It takes only a
// few of each app's into memory and into the queue at a time. It is safe for concurrent use.
type Backlog struct {
	manager   *Manager
	store     core.Submissions
	processor Processor

	// ctx ends when the backlog stops.
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	entries map[string]*backlogEntry
	// waiting has each end user's entries that have not started, the oldest first, and active counts those that have.
	waiting map[core.Caller][]*backlogEntry
	active  tally
	// users has each app's end users who are waiting, first whoever was served longest ago.
	users map[core.Caller][]core.Caller
}

// backlogEntry is an open submission of this process's.
type backlogEntry struct {
	id    string
	owner core.Caller
	// done is closed once the result is stored, or this process has given up.
	done chan struct{}
	// run is the latest. The backlog's mutex guards it.
	run *Run
}

// NewBacklog makes a backlog, whose [Backlog.Serve] must be called.
func (m *Manager) NewBacklog(store core.Submissions, processor Processor) *Backlog {
	b := &Backlog{
		manager: m, store: store, processor: processor,
		entries: map[string]*backlogEntry{}, waiting: map[core.Caller][]*backlogEntry{}, active: newTally(), users: map[core.Caller][]core.Caller{},
	}
	b.ctx, b.stop = context.WithCancel(context.Background())
	return b
}

// Serve takes over what other processes leave, until ctx ends. It returns once the submissions in progress have ended,
// which [Manager.Drain] sees to. Those without a result stay open, for the next process.
func (b *Backlog) Serve(ctx context.Context) {
	var expired time.Time
	for running := true; running; running = pause(ctx, adoptInterval) {
		// After a failure the next round tries again.
		adopted, _ := b.store.Adopt(ctx)
		b.take(adopted)
		if time.Since(expired) > expireInterval && b.store.Expire(ctx) == nil {
			expired = time.Now()
		}
	}
	b.mu.Lock()
	b.stop()
	for _, entries := range b.waiting {
		for _, e := range entries {
			close(e.done)
		}
	}
	clear(b.waiting)
	clear(b.users)
	b.mu.Unlock()
	b.workers.Wait()
}

// Add stores submissions as the client's, all or none. Each needs an ID and a Request.
func (b *Backlog) Add(ctx context.Context, c *Client, submissions []core.Submission) error {
	if err := c.Require(core.RoleRun); err != nil {
		return err
	}
	for i := range submissions {
		s := &submissions[i]
		s.Owner, s.Token, s.Created = c.caller, c.token, time.Now().UTC()
	}
	// A write that was cancelled might be stored all the same, and nothing would run it.
	if err := b.store.Add(context.WithoutCancel(ctx), submissions); err != nil {
		return c.Redact(err)
	}
	b.take(submissions)
	return nil
}

// Get gives one of the client's submissions, with its run if it has no result yet.
func (b *Backlog) Get(ctx context.Context, c *Client, id string, withRequest bool) (core.Submission, Info, error) {
	// The run is read first, so a submission that finishes meanwhile is not shown as waiting.
	info := Info{State: Queued}
	b.mu.Lock()
	if e := b.entries[id]; e != nil && e.run != nil {
		info = e.run.Info()
	}
	b.mu.Unlock()
	s, err := b.store.Get(ctx, c.caller, id, withRequest)
	if err != nil || s.Result != nil {
		info = Info{}
	}
	return s, info, c.Redact(err)
}

// Wait returns once a submission that this process accepted has its result, or will not get one here.
func (b *Backlog) Wait(ctx context.Context, id string) {
	b.mu.Lock()
	e := b.entries[id]
	b.mu.Unlock()
	if e != nil {
		select {
		case <-e.done:
		case <-ctx.Done():
		}
	}
}

func (b *Backlog) take(submissions []core.Submission) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return
	}
	for _, s := range submissions {
		e, app := &backlogEntry{id: s.ID, owner: s.Owner, done: make(chan struct{})}, appOf(s.Owner)
		if len(b.waiting[e.owner]) == 0 {
			b.users[app] = append(b.users[app], e.owner)
		}
		b.entries[e.id], b.waiting[e.owner] = e, append(b.waiting[e.owner], e)
		b.dispatch(app)
	}
}

// next takes an entry of the app's end user who has the fewest active.
func (b *Backlog) next(app core.Caller) *backlogEntry {
	user := slices.MinFunc(b.users[app], func(x, y core.Caller) int { return b.active.users[x] - b.active.users[y] })
	b.users[app] = slices.DeleteFunc(b.users[app], func(other core.Caller) bool { return other == user })
	e, rest := b.waiting[user][0], b.waiting[user][1:]
	if len(rest) > 0 {
		b.waiting[user], b.users[app] = rest, append(b.users[app], user)
	} else {
		delete(b.waiting, user)
	}
	return e
}

// dispatch starts as many of an app's submissions as could have a slot.
func (b *Backlog) dispatch(app core.Caller) {
	for len(b.users[app]) > 0 && b.active.apps[app] < b.manager.options.Limits.Slots && !b.manager.registry.isClosed() {
		e := b.next(app)
		b.active.add(e.owner, 1)
		b.workers.Go(func() {
			makeRoom := sync.OnceFunc(func() {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.active.add(e.owner, -1)
				b.dispatch(app)
			})
			defer makeRoom()
			b.settle(e, makeRoom)
		})
	}
}
