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

// liveSessions keeps interpreters between calls, and remembers why each one ended.
type liveSessions struct {
	limits  func() core.SessionLimits
	discard func(*instance)

	mu sync.Mutex
	// idle is in order of last use, oldest first.
	idle []*interpreter
	// ended has each session's interpreters that no longer have a box, by plugin.
	ended *simplelru.LRU[core.SessionID, map[string]*interpreter]
}

func newLiveSessions(limits func() core.SessionLimits, discard func(*instance)) *liveSessions {
	ended, _ := simplelru.NewLRU[core.SessionID, map[string]*interpreter](maxLossRecords, nil) // only a size below 1 fails
	return &liveSessions{limits: limits, discard: discard, ended: ended}
}

func (l *liveSessions) find(id core.SessionID, plugin string) *interpreter {
	for _, in := range l.idle {
		if in.session == id && in.plugin == plugin {
			return in
		}
	}
	return nil
}

// cells returns how many cells a session's idle interpreter has run.
func (l *liveSessions) cells(id core.SessionID, plugin string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if in := l.find(id, plugin); in != nil {
		return in.cells
	}
	return 0
}

// checkOut returns the session's interpreter, which may have no box. The caller must check it in again.
func (l *liveSessions) checkOut(id core.SessionID, plugin string) *interpreter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if in := l.find(id, plugin); in != nil {
		l.removeIdle(in)
		return in
	}
	ended, _ := l.ended.Peek(id)
	if in := ended[plugin]; in != nil {
		delete(ended, plugin)
		return in
	}
	return &interpreter{session: id, plugin: plugin}
}

// checkIn keeps an interpreter until it has been idle for too long, or is evicted to make room.
func (l *liveSessions) checkIn(in *interpreter) {
	limits := l.limits()
	l.mu.Lock()
	defer l.mu.Unlock()
	if in.instance == nil || !in.inSession {
		l.end(in, "")
		return
	}
	// A timer can fire just as a call takes the interpreter, and must not end it after that call.
	watching := true
	endIfIdle := func(cause lossCause) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if watching {
			l.removeIdle(in)
			l.end(in, cause)
		}
	}
	timeout := time.AfterFunc(limits.Idle, func() { endIfIdle(causeIdle(limits.Idle)) })
	stopMeter := meterIdle(in.box, func() { go endIfIdle(causeLimitWhileIdle) })
	in.unwatch = func() {
		watching = false
		timeout.Stop()
		stopMeter()
	}
	for l.idle = append(l.idle, in); len(l.idle) > limits.MaxLive; {
		victim := fairshare.Victim(l.idle, func(in *interpreter) core.Caller { return in.session.Owner })
		l.removeIdle(victim)
		l.end(victim, causeEvicted(limits.MaxLive))
	}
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

func (l *liveSessions) removeIdle(in *interpreter) {
	in.unwatch()
	in.unwatch = nil
	l.idle = slices.DeleteFunc(l.idle, func(other *interpreter) bool { return other == in })
}

// end closes an interpreter's box, and keeps the cause for the session's next call.
func (l *liveSessions) end(in *interpreter, cause lossCause) {
	if in.dropBox(cause, l.discard); in.lost == "" {
		return
	}
	ended, found := l.ended.Get(in.session)
	if !found {
		ended = map[string]*interpreter{}
		l.ended.Add(in.session, ended)
	}
	ended[in.plugin] = in
}

// forget drops all that is known of a session that was closed.
func (l *liveSessions) forget(id core.SessionID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.discardIdle(func(in *interpreter) bool { return in.session == id })
	l.ended.Remove(id)
}

func (l *liveSessions) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.discardIdle(func(*interpreter) bool { return true })
}

func (l *liveSessions) discardIdle(matches func(*interpreter) bool) {
	for _, in := range slices.Clone(l.idle) {
		if matches(in) {
			l.removeIdle(in)
			l.discard(in.instance)
		}
	}
}
