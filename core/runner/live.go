package runner

import (
	"slices"
	"sync"
	"time"

	"sandbox/core"
)

// liveSessions holds interpreters between calls.
type liveSessions struct {
	limits  func() core.SessionLimits
	discard func(*station)

	mu sync.Mutex
	// resting is in order of last use, oldest first.
	resting []*interpreter
}

func newLiveSessions(limits func() core.SessionLimits, discard func(*station)) *liveSessions {
	return &liveSessions{limits: limits, discard: discard}
}

// cells counts those that a session's resting interpreter has had.
func (l *liveSessions) cells(id core.SessionID, plugin string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, in := range l.resting {
		if in.session == id && in.plugin == plugin {
			return in.cells
		}
	}
	return 0
}

// checkOut gives the session's interpreter if it has one that fits, and else a new one without a box.
func (l *liveSessions) checkOut(id core.SessionID, plugin, fit string) *interpreter {
	for _, in := range l.extract(func(in *interpreter) bool { return in.session == id && in.plugin == plugin }) {
		if in.fit == fit && in.Alive() {
			return in
		}
		l.discard(in.station)
	}
	return &interpreter{session: id, plugin: plugin, fit: fit}
}

// checkIn holds an interpreter until it is idle for too long, or is the oldest of too many.
func (l *liveSessions) checkIn(in *interpreter) {
	if in.station == nil {
		return
	}
	if in.spent || !in.inSession {
		l.discard(in.station)
		return
	}
	limits := l.limits()
	l.mu.Lock()
	drop := func() { l.drop(func(other *interpreter) bool { return other == in }) }
	idle, unwatch := time.AfterFunc(limits.Idle, drop), watchResting(in.box, func() { go drop() })
	in.wake = func() {
		idle.Stop()
		unwatch()
	}
	l.resting = append(l.resting, in)
	surplus := slices.Clone(l.resting[:max(0, len(l.resting)-limits.MaxLive)])
	l.mu.Unlock()
	if len(surplus) > 0 {
		l.drop(func(other *interpreter) bool { return slices.Contains(surplus, other) })
	}
}

// watchResting meters a box between calls: its processes are stopped, but code can arrange to be woken. It begins
// after a moment, which spares calls that follow each other closely.
func watchResting(box core.Box, exceeded func()) (stop func()) {
	metering := make(chan func() core.Usage, 1)
	begin := time.AfterFunc(100*time.Millisecond, func() { metering <- box.Meter(exceeded) })
	return func() {
		if !begin.Stop() {
			(<-metering)()
		}
	}
}

func (l *liveSessions) extract(matches func(*interpreter) bool) (found []*interpreter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.resting = slices.DeleteFunc(l.resting, func(in *interpreter) bool {
		if !matches(in) {
			return false
		}
		in.wake()
		found = append(found, in)
		return true
	})
	return found
}

func (l *liveSessions) drop(matches func(*interpreter) bool) {
	for _, in := range l.extract(matches) {
		l.discard(in.station)
	}
}

func (l *liveSessions) forget(id core.SessionID) {
	l.drop(func(in *interpreter) bool { return in.session == id })
}

func (l *liveSessions) close() { l.drop(func(*interpreter) bool { return true }) }
