package runner

import (
	"cmp"
	"context"
	"time"

	"sandbox/core"
	"sandbox/core/sessionstore"
)

// interpreter is the box in which one plugin's languages keep a session's variables.
type interpreter struct {
	// instance is nil before the first call and after the box has ended.
	*instance
	session core.SessionID
	plugin  string
	// shape is that of the last job that the box suited.
	shape core.Shape
	cells int
	// born identifies the saved session that has had variables. It is empty while there is none.
	born     string
	lastUsed time.Time
	// lost is the cause of a loss that the next call must report.
	lost lossCause
	// unwatch stops the idle timeout and the metering between calls.
	unwatch func()
}

// dropBox gives up the box, if there is one. Of several losses that no call has reported, the first is kept.
func (in *interpreter) dropBox(cause lossCause, discard func(*instance)) {
	if in.instance != nil {
		discard(in.instance)
		if in.born != "" {
			in.lost = cmp.Or(in.lost, cause)
		}
	}
	in.instance, in.shape, in.cells = nil, core.Shape{}, 0
}

// run runs the job and saves the files that changed. If the box can't serve another call, lost says why.
func (in *interpreter) run(ctx context.Context, job core.Job, plan core.Plan, session *sessionstore.Session, files *transfer) (_ core.Outcome, lost lossCause, _ error) {
	report, err := in.instance.run(ctx, job, plan, files.folders())
	if err != nil && ctx.Err() != nil {
		return core.Outcome{}, causeCancelled, err
	}
	if err != nil {
		return core.Outcome{}, causeBoxFailed, err
	}
	if !report.answered {
		lost = causeOf(report.Status)
	}
	if in.born != session.Born {
		in.born = "" // the session of earlier calls is gone, and this one is not saved yet
	}
	if !files.finish(&report) {
		return report.Outcome, cmp.Or(lost, causeUnsaved), nil
	}
	if in.inSession {
		in.born, in.lastUsed = session.Born, time.Now()
	}
	return report.Outcome, lost, nil
}
