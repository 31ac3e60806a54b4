package runner

import (
	"cmp"
	"context"
	"fmt"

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

// CloseSession implements [core.Sessions].
func (r *Runner) CloseSession(ctx context.Context, id core.SessionID) error {
	done, err := r.turns.Wait(ctx, id)
	if err != nil {
		return err
	}
	defer done()
	r.live.forget(id)
	return r.options.Sessions.Delete(ctx, id)
}

const (
	lostBefore = "The session's variables from earlier calls were gone (its interpreter had ended, or its packages or environment changed); its files were kept."
	lostNow    = "The session's interpreter ended, so its variables are lost; its saved files are kept."
)

// executeInSession runs a job on the session's files, and in its interpreter if the language can keep one.
func (r *Runner) executeInSession(ctx context.Context, job core.Job) (core.Outcome, error) {
	id := core.SessionID{Owner: job.Caller, Name: job.Session}
	done, err := r.turns.Wait(ctx, id)
	if err != nil {
		return core.Outcome{}, err
	}
	defer done()
	session, err := r.options.Sessions.Open(ctx, id, job.Environment.Name)
	if err != nil {
		return core.Outcome{}, err
	}
	defer session.Close()

	language := job.Language.Describe()
	hasCells := language.Worker != nil && language.Worker.Cells
	// A grant that config has taken back must not live on in an old box.
	fit := fmt.Sprintf("%s %s %v", session.Born, furnishings(job.Shape), job.Environment)
	in := r.live.checkOut(id, language.Plugin, fit)
	defer r.live.checkIn(in)
	wereLost := session.Use(language.Plugin, job.Packages, hasCells) && in.station == nil

	if hasCells {
		in.cells++
	}
	plan, err := planJob(ctx, job, in.cells)
	if err != nil || len(plan.Errors) > 0 {
		return unplanned, err
	}
	if in.station == nil {
		var refill func()
		if in.station, refill, err = r.take(ctx, job); err != nil {
			return core.Outcome{}, err
		}
		defer refill()
		in.inSession = hasCells
	}
	if failure, err := r.build(ctx, job, plan, in.station); failure != nil || err != nil {
		return *cmp.Or(failure, &core.Outcome{}), err
	}
	outcome, err := in.run(ctx, job, plan, session)
	if wereLost {
		outcome.VariablesLost, outcome.Notes = true, append(outcome.Notes, lostBefore)
	}
	if hasCells && in.spent {
		outcome.VariablesLost, outcome.Notes = true, append(outcome.Notes, lostNow)
	}
	return outcome, err
}
