package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/sessionstore"
)

// liveSession is what this process has of a session beyond its stored files.
type liveSession struct {
	id core.SessionID
	// boxes has one box for each image that the session's languages need, which on a host's own toolchains is one.
	boxes []*sessionBox
	// variables has the state of each plugin's variables.
	variables map[string]*variables
	// born identifies the stored session that the rest is about. It is empty before a call has been saved.
	born     string
	lastUsed time.Time
	// unwatch stops the idle timeout and the metering between calls.
	unwatch func()
}

// variables says whether one plugin's languages have variables in the session, and why they lost any.
type variables struct {
	// box has the interpreter that holds them. It is nil when there are none.
	box   *sessionBox
	cells int
	// known is true once this process has run one of their cells, or has found that another did.
	known bool
	// lost is the cause of a loss that the next call must report.
	lost lossCause
}

// sessionBox is a box that serves a session.
type sessionBox struct {
	*instance
	// shape is that of the last job that the box suited.
	shape core.Shape
}

func (l *liveSession) of(plugin string) *variables {
	if l.variables[plugin] == nil {
		l.variables[plugin] = &variables{}
	}
	return l.variables[plugin]
}

// boxFor returns the box that has the plugin's languages, or nil.
func (l *liveSession) boxFor(plugin string) *sessionBox {
	if box := l.of(plugin).box; box != nil {
		return box
	}
	for _, box := range slices.Backward(l.boxes) {
		if _, has := box.installed[plugin]; has {
			return box
		}
	}
	return nil
}

// lose notes that the variables, if there are any, are gone. Of several losses that no call has reported, the first is kept.
func (v *variables) lose(cause lossCause) {
	if v.box != nil {
		v.box, v.cells, v.lost = nil, 0, cmp.Or(v.lost, cause)
	}
}

func (l *liveSession) dropBox(box *sessionBox, cause lossCause, discard func(*instance)) {
	for _, v := range l.variables {
		if v.box == box {
			v.lose(cause)
		}
	}
	l.boxes = slices.DeleteFunc(l.boxes, func(other *sessionBox) bool { return other == box })
	discard(box.instance)
}

func (l *liveSession) dropBoxes(cause lossCause, discard func(*instance)) {
	for len(l.boxes) > 0 {
		l.dropBox(l.boxes[0], cause, discard)
	}
}

// dropEnded forgets the box's interpreters that the guest has reported as ended.
func (l *liveSession) dropEnded(box *sessionBox, cause lossCause) {
	for plugin, in := range box.interpreters {
		if in.Ended() {
			delete(box.interpreters, plugin)
			l.of(plugin).lose(cause)
		}
	}
}

func (l *liveSession) hasVariables() bool { return slices.ContainsFunc(l.boxes, l.hasVariablesIn) }

func (l *liveSession) hasVariablesIn(box *sessionBox) bool {
	for _, v := range l.variables {
		if v.box == box {
			return true
		}
	}
	return false
}

// detectLoss finds the losses that happened since the session's last call without this process taking part.
func (r *Runner) detectLoss(ctx context.Context, live *liveSession, session *sessionstore.Session, job core.Job) error {
	if live.born != "" && live.born != session.Born {
		cause := causeClosed
		// The store notes the time of a call to within a second.
		if time.Since(live.lastUsed)+time.Second > r.options.Sessions.Limits().Expiry {
			cause = causeExpired
		}
		live.dropBoxes(cause, r.discard)
		for _, v := range live.variables {
			if v.lost != "" {
				v.lost = cause
			}
		}
		live.born = ""
	}
	for _, plugin := range session.Interpreters {
		if v := live.of(plugin); !v.known {
			v.known, v.lost, live.born, live.lastUsed = true, causeRestart, session.Born, time.Now()
		}
	}
	if err := r.dropOutdatedViews(ctx, live, job); err != nil {
		return err
	}
	for _, box := range slices.Clone(live.boxes) {
		switch {
		case !box.responds():
			live.dropBox(box, causeCrashWhileIdle, r.discard)
		case box.stale():
			live.dropBox(box, causeStale, r.discard)
		default:
			live.dropEnded(box, causeCrashWhileIdle)
		}
	}
	return nil
}

// responds reports whether the box still runs. A guest that has had only one process hangs up when that ends, and any
// other must be asked which interpreters it has lost.
func (b *sessionBox) responds() bool {
	if b.link.Alive() && b.processes > 1 && len(b.interpreters) > 0 {
		_, err := b.check("")
		return err == nil
	}
	return b.link.Alive()
}
