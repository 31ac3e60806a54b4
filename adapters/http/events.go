package httpapi

import (
	"maps"
	"sync"

	"sandbox/core"
)

// backlog is how many events a listener may fall behind. Its stream then ends, and it connects and lists anew.
const backlog = 1024

// hub tells each caller's listeners of what happens to that caller's runs and artifacts.
type hub struct {
	mu        sync.Mutex
	listeners map[core.Caller]map[chan event]bool
}

func newHub() *hub { return &hub{listeners: map[core.Caller]map[chan event]bool{}} }

func (h *hub) listen(caller core.Caller) (events <-chan event, stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners[caller] == nil {
		h.listeners[caller] = map[chan event]bool{}
	}
	listener := make(chan event, backlog)
	h.listeners[caller][listener] = true
	return listener, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if delete(h.listeners[caller], listener); len(h.listeners[caller]) == 0 {
			delete(h.listeners, caller)
		}
	}
}

func (h *hub) publish(caller core.Caller, e event) {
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

// streamEvents gives each of the token's roles its events.
func (s *Server) streamEvents(c *client, _ *noInput) error {
	var events <-chan event
	if c.token.May(core.RoleRun) {
		var stop func()
		events, stop = s.events.listen(c.caller)
		defer stop()
	}
	visible := func(owners map[string]core.Caller) map[string]core.Caller {
		owners = maps.Clone(owners)
		maps.DeleteFunc(owners, func(_ string, owner core.Caller) bool { return !c.sees(owner) })
		return owners
	}
	var outdated <-chan struct{}
	var known map[string]core.Caller
	if c.token.May(core.RoleApprove) {
		outdated = s.pending.current().outdated
		owners, err := s.pending.read(c.r.Context())
		if err != nil {
			return err
		}
		known = visible(owners)
		defer s.pending.watch()()
	}

	st := s.openFeed(c)
	defer st.close()
	for {
		select {
		case <-st.ctx.Done():
			return nil
		case e, open := <-events:
			if !open {
				return nil
			}
			st.send(e)
		case <-outdated:
			set := s.pending.current()
			outdated = set.outdated
			if now := visible(set.owners); !maps.Equal(now, known) {
				known = now
				st.send(event{"approvals", struct{}{}})
			}
		}
	}
}
