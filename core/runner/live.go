package runner

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"sandbox/core"
	"sandbox/core/internal/fairshare"
)

// maxLossRecords bounds the sessions for which a process remembers why their variables were lost. It is several times
// the number of sessions that one caller may have.
const maxLossRecords = 50_000

// liveSessions keeps sessions' boxes between calls, and remembers why their variables were lost.
type liveSessions struct {
	limits  func() core.SessionLimits
	discard func(*instance)

	mu sync.Mutex
	// idle has the sessions with a box, in order of last use, oldest first.
	idle []*liveSession
	// ended has the sessions that no longer have one.
	ended *simplelru.LRU[core.SessionID, *liveSession]
}

func newLiveSessions(limits func() core.SessionLimits, discard func(*instance)) *liveSessions {
	ended, _ := simplelru.NewLRU[core.SessionID, *liveSession](maxLossRecords, nil) // only a size below 1 fails
	return &liveSessions{limits: limits, discard: discard, ended: ended}
}

func (l *liveSessions) find(id core.SessionID) *liveSession {
	for _, live := range l.idle {
		if live.id == id {
			return live
		}
	}
	return nil
}

// cells returns how many cells an idle session's interpreter has run.
func (l *liveSessions) cells(id core.SessionID, plugin string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if live := l.find(id); live != nil {
		return live.of(plugin).cells
	}
	return 0
}

// checkOut returns the session, which may have no box. The caller must check it in again.
func (l *liveSessions) checkOut(id core.SessionID) *liveSession {
	l.mu.Lock()
	defer l.mu.Unlock()
	if live := l.find(id); live != nil {
		l.removeIdle(live)
		return live
	}
	if live, found := l.ended.Peek(id); found {
		l.ended.Remove(id)
		return live
	}
	return &liveSession{id: id, variables: map[string]*variables{}}
}

// checkIn keeps a session's boxes until it has been idle for too long, or is evicted to make room.
func (l *liveSessions) checkIn(live *liveSession) {
	limits := l.limits()
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(live.boxes) == 0 || live.born == "" {
		l.end(live, "")
		return
	}
	// A timer can fire just as a call takes the session, and must not end it after that call.
	watching := true
	endIfIdle := func(cause lossCause) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if watching {
			l.removeIdle(live)
			l.end(live, cause)
		}
	}
	timeout := time.AfterFunc(limits.Idle, func() { endIfIdle(causeIdle(limits.Idle)) })
	var meters []func()
	for _, box := range live.boxes {
		meters = append(meters, meterIdle(box.box, func() { go endIfIdle(causeLimitWhileIdle) }))
	}
	live.unwatch = func() {
		watching = false
		timeout.Stop()
		for _, stop := range meters {
			stop()
		}
	}
	for l.idle = append(l.idle, live); l.boxes() > limits.MaxLive; {
		// A session without variables loses only time, so those go first.
		candidates := slices.DeleteFunc(slices.Clone(l.idle), (*liveSession).hasVariables)
		if len(candidates) == 0 {
			candidates = l.idle
		}
		victim := fairshare.Victim(candidates, func(live *liveSession) core.Caller { return live.id.Owner })
		l.removeIdle(victim)
		l.end(victim, causeEvicted(limits.MaxLive))
	}
}

func (l *liveSessions) boxes() (count int) {
	for _, live := range l.idle {
		count += len(live.boxes)
	}
	return count
}

// meterIdle meters a box between calls. Its processes are stopped, but code can arrange to be woken. Metering begins
// after a short delay, so that calls which follow each other closely don't pay for it.
func meterIdle(box core.Box, exceeded func()) (stop func()) {
	metering := make(chan func() core.Usage, 1)
	begin := time.AfterFunc(100*time.Millisecond, func() { metering <- box.Meter(exceeded) })
	return func() {
		if !begin.Stop() {
			(<-metering)()
		}
	}
}

func (l *liveSessions) removeIdle(live *liveSession) {
	live.unwatch()
	live.unwatch = nil
	l.idle = slices.DeleteFunc(l.idle, func(other *liveSession) bool { return other == live })
}

// end closes a session's boxes, and keeps the cause for its next call.
func (l *liveSessions) end(live *liveSession, cause lossCause) {
	live.dropBoxes(cause, l.discard)
	for _, v := range live.variables {
		if v.known {
			l.ended.Add(live.id, live)
		}
	}
}

// forget drops all that is known of a session that was closed.
func (l *liveSessions) forget(id core.SessionID) { l.checkOut(id).dropBoxes("", l.discard) }

func (l *liveSessions) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, live := range slices.Clone(l.idle) {
		l.removeIdle(live)
		live.dropBoxes("", l.discard)
	}
}
