package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/sessionstore"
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

	language := job.Language.Describe()
	in := r.live.checkOut(id, language.Plugin)
	defer r.live.checkIn(in)
	r.detectLoss(in, session)
	if hasCells(language) {
		in.cells++
	}
	plan, err := planJob(ctx, job, in.cells)
	if err != nil || len(plan.Errors) > 0 {
		return syntaxErrorOutcome, err
	}
	if err := addFiles(ctx, session, job, plan); err != nil {
		return core.Outcome{}, notStarted(err)
	}
	refill, err := r.provideBox(ctx, in, job, session.Packages[language.Plugin])
	if err != nil {
		return core.Outcome{}, err
	}
	defer refill()
	session.Use(language.Plugin, job.Packages, hasCells(language))
	if failure, err := r.build(ctx, job, plan, in.instance); failure != nil || err != nil {
		return *cmp.Or(failure, &core.Outcome{}), err
	}
	files, err := in.sendFiles(ctx, job, session)
	if err != nil {
		return core.Outcome{}, notStarted(err)
	}

	outcome, lost, err := in.run(ctx, job, plan, session, files)
	if !in.inSession {
		return outcome, err
	}
	if in.lost != "" && err == nil {
		outcome.VariablesLost, outcome.Notes = true, append(outcome.Notes, in.lost.beforeCall())
		in.lost = ""
	}
	if lost != "" {
		in.dropBox(lost, r.discard)
		outcome.VariablesLost, outcome.Notes = true, append(outcome.Notes, lost.duringCall())
		if err != nil {
			err = fmt.Errorf("%w. %s", err, lost.duringCall())
		}
	}
	return outcome, err
}

func hasCells(language *core.Description) bool {
	return language.Worker != nil && language.Worker.Cells
}

// detectLoss finds the losses that happened since the interpreter's last call without this process taking part.
func (r *Runner) detectLoss(in *interpreter, session *sessionstore.Session) {
	switch {
	case in.born != "" && in.born != session.Born:
		in.dropBox("", r.discard)
		// The store notes the time of a call to within a second.
		if in.lost = causeClosed; time.Since(in.lastUsed)+time.Second > r.options.Sessions.Limits().Expiry {
			in.lost = causeExpired
		}
	case in.born == "" && slices.Contains(session.Interpreters, in.plugin):
		in.born, in.lost, in.lastUsed = session.Born, causeRestart, time.Now()
	}
	if in.instance != nil && in.stale() {
		in.dropBox(causeStale, r.discard)
	}
	if in.instance != nil && !in.link.Alive() {
		in.dropBox(causeCrashWhileIdle, r.discard)
	}
}

// provideBox makes sure that the interpreter has a box that suits the job. It gives up the old box only once the new
// one is there, and not at all if the job's packages add nothing to it. The saved packages are the session's on disk.
func (r *Runner) provideBox(ctx context.Context, in *interpreter, job core.Job, savedPackages []string) (refill func(), err error) {
	var change lossCause
	if old := in.instance; old != nil {
		if change = shapeChange(in.shape, job.Shape); change == "" {
			in.shape = job.Shape
			return func() {}, nil
		}
		defer meterIdle(old.box, func() { go old.Close() })() // an install can take minutes
	}
	box, refill, err := r.take(ctx, job)
	if err != nil {
		return nil, err
	}
	if change == causePackages && sameFiles(in.layers, box.layers) && in.Alive() {
		r.discard(box)
	} else {
		if change == causePackages && !slices.Equal(savedPackages, in.shape.Packages) {
			change = causePackagesElsewhere
		}
		cells := in.cells // the job has been planned as this cell
		in.dropBox(change, r.discard)
		in.instance, in.cells = box, cells
		in.inSession = hasCells(job.Language.Describe())
	}
	in.shape = job.Shape
	return refill, nil
}
