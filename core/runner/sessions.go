package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"sandbox/core"
)

// FindSession implements [core.Sessions].
func (r *Runner) FindSession(_ context.Context, id core.SessionID) (core.SessionInfo, error) {
	return r.options.Sessions.Find(id)
}

// ListSessions implements [core.Sessions].
func (r *Runner) ListSessions(context.Context) ([]core.SessionInfo, error) {
	r.ExpireSessions()
	return r.options.Sessions.ListAll()
}

// ListSessionsOf returns one caller's sessions, the last used first, without reading those of other callers.
func (r *Runner) ListSessionsOf(_ context.Context, owner core.Caller) ([]core.SessionInfo, error) {
	r.ExpireSessions()
	return r.options.Sessions.ListOf(owner)
}

// DamagedSessions implements [core.DamagedSessionLister].
func (r *Runner) DamagedSessions() []error { return r.options.Sessions.Damaged() }

// CloseSession implements [core.Sessions].
func (r *Runner) CloseSession(ctx context.Context, id core.SessionID) error {
	done, err := r.turns.Wait(ctx, id)
	if err != nil {
		return err
	}
	defer done()
	if err = r.options.Sessions.Delete(ctx, id); err == nil || errors.Is(err, core.ErrNotFound) {
		r.live.forget(id)
	}
	return err
}

// executeInSession runs a job on the session's files, and in its interpreter if the language can keep one. Everything
// that can refuse the job comes before the interpreter is touched, so that a refusal leaves the variables as they were.
func (r *Runner) executeInSession(ctx context.Context, job core.Job) (core.Outcome, error) {
	id := core.SessionID{Owner: job.Caller, Name: job.Session}
	done, err := r.turns.Wait(ctx, id)
	if err != nil {
		return core.Outcome{}, notStarted(err)
	}
	defer done()
	session, err := r.options.Sessions.Open(ctx, id, job.Environment.Name)
	if err != nil {
		return core.Outcome{}, notStarted(err)
	}
	defer session.Close()
	if job.Changes != nil {
		job.Changes.InSession(session.Born)
	}

	live := r.live.checkOut(id)
	defer r.live.checkIn(live)
	if err := r.detectLoss(ctx, live, session, job); err != nil {
		return core.Outcome{}, notStarted(err)
	}
	language := job.Language.Describe()
	cell := 0
	if hasCells(language) {
		cell = live.of(language.Plugin).cells + 1
	} else {
		avoidSessionFile(&job, session)
	}
	planning := job
	if err := addSessionConfigs(&planning, session); err != nil {
		return core.Outcome{}, notStarted(err)
	}
	plan, err := planJob(ctx, planning, cell)
	if err != nil || len(plan.Errors) > 0 {
		return syntaxErrorOutcome, err
	}
	if err := addFiles(ctx, session, job, plan); err != nil {
		return core.Outcome{}, notStarted(err)
	}

	// An install, a build or a call in another box can take minutes, during which these boxes are still idle.
	meters := map[*sessionBox]func(){}
	for _, box := range live.boxes {
		meters[box] = sync.OnceFunc(meterIdle(box.box, func() { go box.Close() }))
		defer meters[box]()
	}
	box, refill, err := r.provideBox(ctx, live, job, session)
	if err != nil {
		return core.Outcome{}, err
	}
	defer refill()
	if failure, err := r.build(ctx, job, plan, box.instance); failure != nil || err != nil {
		return *cmp.Or(failure, &core.Outcome{}), err
	}
	if stop := meters[box]; stop != nil {
		stop()
	}
	return r.call(ctx, live, box, session, job, plan, cell)
}

func hasCells(language *core.Description) bool {
	return language.Worker != nil && language.Worker.Cells
}
