package httpapi

import (
	"context"
	"slices"
	"sync"
	"time"

	"sandbox/core"
)

// Bounds on the runs in memory.
const (
	maxFinishedRuns  = 1000
	maxFinishedBytes = 128 << 20
	maxFinishedAge   = time.Hour
	// maxWaitingRuns is how many unfinished runs an app may have beyond what fills the queue. Those wait for approval.
	maxWaitingRuns = 200
)

// registry holds the runs that go on, and the latest that have finished.
type registry struct {
	events  *hub
	maxLive int
	live    sync.WaitGroup

	mu       sync.Mutex
	runs     map[string]*run
	liveOf   map[string]int
	finished []finishedRun
	bytes    int
	closed   bool
}

type finishedRun struct {
	run  *run
	size int
	at   time.Time
}

func newRegistry(events *hub, maxLive int) *registry {
	return &registry{events: events, maxLive: maxLive, runs: map[string]*run{}, liveOf: map[string]int{}}
}

func (g *registry) add(owner core.Caller, view Run, cancel context.CancelFunc) (*run, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, core.Errorf(core.ErrUnavailable, "the server is shutting down: send the request again when it is back")
	}
	if g.liveOf[owner.Name] >= g.maxLive {
		return nil, core.Errorf(core.ErrBusy, "%d of your runs have not finished: cancel some, or have their approvals decided", g.maxLive)
	}
	r := &run{id: view.ID, owner: owner, events: g.events, cancel: cancel, done: make(chan struct{}), view: view}
	g.runs[r.id] = r
	g.liveOf[owner.Name]++
	g.live.Add(1)
	r.enter(stateQueued)
	return r, nil
}

func (g *registry) finish(r *run, end outcome) {
	defer g.live.Done()
	r.update(func(v *Run) {
		v.State = stateFinished
		if end.err != nil {
			v.Status, v.Error = statusFailed, asProblem(end.err)
		} else {
			v.Status, v.Language, v.Result = end.result.Status, end.result.Language, &end.result
		}
	})
	close(r.done)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.liveOf[r.owner.Name]--; g.liveOf[r.owner.Name] == 0 {
		delete(g.liveOf, r.owner.Name)
	}
	kept := finishedRun{r, r.size(), time.Now()}
	g.finished, g.bytes = append(g.finished, kept), g.bytes+kept.size
	g.trim(kept.at)
}

func (g *registry) trim(now time.Time) {
	for len(g.finished) > 0 {
		oldest := g.finished[0]
		if len(g.finished) <= maxFinishedRuns && g.bytes <= maxFinishedBytes && now.Sub(oldest.at) < maxFinishedAge {
			return
		}
		g.finished, g.bytes = g.finished[1:], g.bytes-oldest.size
		delete(g.runs, oldest.run.id)
		oldest.run.forget()
	}
}

// sweep drops old runs while no new ones come.
func (g *registry) sweep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-time.After(time.Minute):
			g.mu.Lock()
			g.trim(now)
			g.mu.Unlock()
		}
	}
}

func errNoRun(id string) error {
	return core.Errorf(core.ErrNotFound, "there is no run %.40q: check the id; finished runs are kept for at most an hour, and not over a restart", id)
}

func (g *registry) find(owner core.Caller, id string) (*run, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r := g.runs[id]; r != nil && r.owner == owner {
		return r, nil
	}
	return nil, errNoRun(id)
}

func (g *registry) matching(match func(*run) bool) []*run {
	g.mu.Lock()
	defer g.mu.Unlock()
	var found []*run
	for _, r := range g.runs {
		if match(r) {
			found = append(found, r)
		}
	}
	return found
}

// list gives the newest first.
func (g *registry) list(owner core.Caller) []Run {
	views := []Run{}
	for _, r := range g.matching(func(r *run) bool { return r.owner == owner }) {
		views = append(views, r.snapshot().brief())
	}
	slices.SortFunc(views, func(a, b Run) int { return b.Created.Compare(a.Created) })
	return views
}

// close refuses further runs.
func (g *registry) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

// wait returns when all runs of a closed registry have ended. It cancels those that outlast the grace period.
func (g *registry) wait(grace time.Duration) {
	overdue := time.AfterFunc(grace, func() {
		for _, r := range g.matching(func(*run) bool { return true }) {
			r.cancel()
		}
	})
	defer overdue.Stop()
	g.live.Wait()
}
