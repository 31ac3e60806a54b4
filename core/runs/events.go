package runs

import (
	"context"
	"maps"
	"sync"

	"sandbox/core"
)

// EventKind says what has changed.
type EventKind string

// The kinds of [Event].
const (
	RunChanged       EventKind = "run"
	ArtifactsChanged EventKind = "artifacts"
	ApprovalsChanged EventKind = "approvals"
)

// Event is one change. Run is set for [RunChanged], and has no result.
type Event struct {
	Kind EventKind
	Run  *Info
}

// backlog is how many events a listener may fall behind. Its feed then ends, and it must listen and list again.
const backlog = 1024

// hub tells each caller's listeners what happens to that caller's runs and artifacts.
type hub struct {
	mu        sync.Mutex
	listeners map[core.Caller]map[chan Event]bool
}

func newHub() *hub { return &hub{listeners: map[core.Caller]map[chan Event]bool{}} }

func (h *hub) listen(caller core.Caller) (events <-chan Event, stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners[caller] == nil {
		h.listeners[caller] = map[chan Event]bool{}
	}
	listener := make(chan Event, backlog)
	h.listeners[caller][listener] = true
	return listener, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if delete(h.listeners[caller], listener); len(h.listeners[caller]) == 0 {
			delete(h.listeners, caller)
		}
	}
}

func (h *hub) publish(caller core.Caller, e Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for listener := range h.listeners[caller] {
		select {
		case listener <- e:
		default:
			close(listener)
			delete(h.listeners[caller], listener)
		}
	}
}

// Feed is the changes that a client may hear of, from when it was opened. One goroutine reads it, and must close it.
type Feed struct {
	client   *Client
	events   <-chan Event
	outdated <-chan struct{}
	// known says of each pending approval whether a run waits for it.
	known map[string]bool
	stops []func()
}

// Listen opens a feed with the events of each of the client's roles.
func (c *Client) Listen(ctx context.Context) (*Feed, error) {
	f, m := &Feed{client: c}, c.manager
	if c.token.May(core.RoleApprove) {
		f.outdated = m.pending.current().outdated
		pending, err := c.PendingApprovals(ctx)
		if err != nil {
			return nil, err
		}
		f.known, f.stops = f.visible(pending), append(f.stops, m.pending.watch())
	}
	if c.token.May(core.RoleRun) {
		events, stop := m.events.listen(c.caller)
		f.events, f.stops = events, append(f.stops, stop)
	}
	return f, nil
}

func (f *Feed) visible(pending []core.Approval) map[string]bool {
	visible := map[string]bool{}
	for _, approval := range pending {
		if f.client.sees(approval.Caller) {
			visible[approval.ID] = approval.Waiting
		}
	}
	return visible
}

// Next waits for an event. It gives false once ctx has ended, or the reader has fallen too far behind.
func (f *Feed) Next(ctx context.Context) (Event, bool) {
	for {
		select {
		case <-ctx.Done():
			return Event{}, false
		case e, open := <-f.events:
			return e, open
		case <-f.outdated:
			set := f.client.manager.pending.current()
			f.outdated = set.outdated
			if now := f.visible(set.approvals); !maps.Equal(now, f.known) {
				f.known = now
				return Event{Kind: ApprovalsChanged}, true
			}
		}
	}
}

// Close may be called once.
func (f *Feed) Close() {
	for _, stop := range f.stops {
		stop()
	}
}
