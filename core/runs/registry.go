package runs

import (
	"slices"
	"sync"
	"time"

	"sandbox/core"
)

// Bounds on the finished runs in memory.
const (
	maxFinishedRuns  = 1000
	maxFinishedBytes = 128 << 20
	maxFinishedAge   = time.Hour
)

// registry holds the runs that go on, and the latest that have finished.
type registry struct {
	live sync.WaitGroup

	mu   sync.Mutex
	runs map[string]*Run
	// finished is oldest first.
	finished     []finishedRun
	count, bytes tally
	closed       bool
}

type finishedRun struct {
	run  *Run
	size int
	at   time.Time
}

// tally adds something up for each app and each end user.
type tally struct {
	total       int
	apps, users map[core.Caller]int
}

func newTally() tally { return tally{apps: map[core.Caller]int{}, users: map[core.Caller]int{}} }

func (t *tally) add(caller core.Caller, n int) {
	t.total += n
	if t.apps[appOf(caller)] += n; t.apps[appOf(caller)] == 0 {
		delete(t.apps, appOf(caller))
	}
	if t.users[caller] += n; t.users[caller] == 0 {
		delete(t.users, caller)
	}
}

// heaviest tells the end users who have the most, in the apps that have the most.
func (t *tally) heaviest() func(core.Caller) bool {
	var ofApp, ofUser int
	for _, n := range t.apps {
		ofApp = max(ofApp, n)
	}
	for user, n := range t.users {
		if t.apps[appOf(user)] == ofApp {
			ofUser = max(ofUser, n)
		}
	}
	return func(caller core.Caller) bool { return t.users[caller] == ofUser && t.apps[appOf(caller)] == ofApp }
}

func newRegistry() *registry {
	return &registry{runs: map[string]*Run{}, count: newTally(), bytes: newTally()}
}

func (g *registry) add(r *Run) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return core.Errorf(core.ErrUnavailable, "the server is shutting down: send the request again when it is back")
	}
	g.runs[r.id] = r
	g.live.Add(1)
	return nil
}

// finish keeps a run that has ended, if it is to be kept. Room is made at the cost of whoever has the most.
func (g *registry) finish(r *Run, keep bool) {
	defer g.live.Done()
	g.mu.Lock()
	defer g.mu.Unlock()
	if !keep {
		delete(g.runs, r.id)
		return
	}
	kept := finishedRun{r, r.size(), time.Now()}
	g.finished = append(g.finished, kept)
	g.count.add(r.owner, 1)
	g.bytes.add(r.owner, kept.size)
	for g.bytes.total > maxFinishedBytes {
		g.evictOldest(g.bytes.heaviest())
	}
	for g.count.total > maxFinishedRuns {
		g.evictOldest(g.count.heaviest())
	}
}

func (g *registry) evictOldest(of func(core.Caller) bool) {
	i := slices.IndexFunc(g.finished, func(f finishedRun) bool { return of(f.run.owner) })
	oldest := g.finished[i]
	g.finished = slices.Delete(g.finished, i, i+1)
	g.count.add(oldest.run.owner, -1)
	g.bytes.add(oldest.run.owner, -oldest.size)
	delete(g.runs, oldest.run.id)
	oldest.run.forget()
}

func (g *registry) sweep() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.finished) > 0 && time.Since(g.finished[0].at) >= maxFinishedAge {
		g.evictOldest(func(core.Caller) bool { return true })
	}
}

func errNoRun(id string) error {
	return core.Errorf(core.ErrNotFound, "there is no run %.40q: check the id; finished runs are kept for at most an hour, and not over a restart", id)
}

func (g *registry) matching(match func(*Run) bool) []*Run {
	g.mu.Lock()
	defer g.mu.Unlock()
	var found []*Run
	for _, r := range g.runs {
		if match(r) {
			found = append(found, r)
		}
	}
	return found
}

// close refuses further runs.
func (g *registry) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

func (g *registry) isClosed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.closed
}

// Find gives one of the caller's runs.
func (c *Client) Find(id string) (*Run, error) {
	g := c.manager.registry
	g.mu.Lock()
	defer g.mu.Unlock()
	if r := g.runs[id]; r != nil && r.owner == c.caller {
		return r, nil
	}
	return nil, errNoRun(id)
}

// List gives the caller's runs without their results, the newest first.
func (c *Client) List() []Info {
	var all []Info
	for _, r := range c.manager.registry.matching(func(r *Run) bool { return r.owner == c.caller }) {
		all = append(all, r.Info())
	}
	slices.SortFunc(all, func(a, b Info) int { return b.Created.Compare(a.Created) })
	return all
}
