package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// avoidSessionFile renames the source if the session has a file of its name, which the source would replace.
func avoidSessionFile(job *core.Job, session *sessionstore.Session) {
	extension := path.Ext(job.SourceName)
	stem := strings.TrimSuffix(job.SourceName, extension)
	for n := 1; hasFile(session, job.SourceName); n++ {
		job.SourceName, job.Planned = fmt.Sprintf("%s_%d%s", stem, n, extension), nil
	}
}

func hasFile(session *sessionstore.Session, name string) bool {
	_, has := session.Files[name]
	return has
}

// withoutUploads leaves out a plan's exact copies of the request's files, which are in the box as the session's own.
func withoutUploads(planned, uploads []core.Blob) []core.Blob {
	return slices.DeleteFunc(slices.Clone(planned), func(file core.Blob) bool {
		return slices.ContainsFunc(uploads, func(upload core.Blob) bool {
			return file.Path == wire.WorkDir+"/"+upload.Path && bytes.Equal(file.Data, upload.Data)
		})
	})
}

// provideBox returns a box of the session that suits the job. It gives up an old box only once the new one is there,
// and not at all if the job's packages add nothing to it.
func (r *Runner) provideBox(ctx context.Context, live *liveSession, job core.Job, session *sessionstore.Session) (_ *sessionBox, refill func(), _ error) {
	plugin, shape := job.Language.Describe().Plugin, newBoxShape(job, session.Packages)
	old := live.boxFor(plugin)
	var change lossCause
	if old != nil {
		if change = old.change(shape); change == "" {
			old.shape = job.Shape
			return old, func() {}, nil
		}
	}
	s, refill, err := r.take(ctx, job, shape)
	if err != nil {
		return nil, nil, err
	}
	if change == causePackages && sameFiles(old.layers, s.layers) && old.Alive() {
		for plugin, has := range old.installed {
			has.packages = s.installed[plugin].packages
			old.installed[plugin] = has
		}
		old.shape = job.Shape
		r.discard(s)
		return old, refill, nil
	}
	if old != nil {
		if change == causePackages && !slices.Equal(session.Packages[plugin], old.installed[plugin].packages) && live.of(plugin).box == old {
			change = causePackagesElsewhere
		}
		live.dropBox(old, change, r.discard)
	}
	box := &sessionBox{instance: s, shape: job.Shape}
	live.boxes = append(live.boxes, box)
	return box, refill, nil
}

// call runs the job in the session's box, saves the files that changed, and says which variables were lost.
func (r *Runner) call(ctx context.Context, live *liveSession, box *sessionBox, session *sessionstore.Session, job core.Job, plan core.Plan, cell int) (core.Outcome, error) {
	plugin := job.Language.Describe().Plugin
	v := live.of(plugin)
	if cause := box.retireInterpreter(job.Shape); cause != "" {
		v.lose(cause)
	}
	lostUnstored := session.UnstoredEdits && len(box.views) > 0 && !live.hasUnstored()
	files, err := box.sendFiles(ctx, job, session)
	if err != nil {
		if !box.link.Alive() || len(box.views) > 0 && !box.viewsRestored {
			live.dropBox(box, causeBoxFailed, r.discard)
		}
		return core.Outcome{}, notStarted(err)
	}
	lostBefore := v.lost
	plan.Files = append(withoutUploads(plan.Files, job.Files), gitIgnore(job, plan, session)...)
	report, err := box.run(ctx, job, plan, files.folders())
	session.Use(plugin, job.Packages, cell > 0 && report.refusal == nil)
	if session.SetUnstoredEdits(live.hasUnstored()); lostUnstored {
		report.Notes = append(report.Notes, noteUnstoredLost)
	}
	saved := err == nil && files.finish(&report)
	if saved {
		live.born, live.lastUsed = session.Born, time.Now()
		if cell > 0 && report.refusal == nil {
			v.box, v.cells, v.known = box, cell, true
		}
		if !hasFile(session, job.SourceName) && slices.ContainsFunc(plan.Files, func(file core.Blob) bool { return file.Path == wire.WorkDir+"/"+job.SourceName }) {
			box.link.Remove(wire.WorkDir, job.SourceName)
		}
	}

	// lost is why the call's own interpreter ended, or else why the whole box did.
	var lost lossCause
	if cell > 0 && err == nil && !report.answered && report.refusal == nil {
		lost = causeOf(report.Status)
	}
	boxLost := boxLoss(ctx, report, saved, err)
	if lost = cmp.Or(lost, boxLost); lost != "" {
		v.lose(lost)
	}
	live.dropEnded(box, causeOfBystander(report.Outcome))
	othersLost := boxLost != "" && live.hasVariablesIn(box)
	if boxLost != "" {
		live.dropBox(box, boxLost, r.discard)
	}

	outcome := report.Outcome
	if err = cmp.Or(err, report.refusal); lostBefore != "" && err == nil {
		outcome.VariablesLost, outcome.Notes = true, append(outcome.Notes, lostBefore.beforeCall())
		v.lost = lost // the next call is told of a new loss too
	}
	if lost != "" && (cell > 0 || othersLost) {
		outcome.VariablesLost, outcome.Notes = true, append(outcome.Notes, lost.duringCall())
		if err != nil {
			err = fmt.Errorf("%w. %s", err, lost.duringCall())
		}
	}
	return outcome, err
}

// boxLoss says why a box can't serve another call. It is empty if the box can.
func boxLoss(ctx context.Context, report report, saved bool, err error) lossCause {
	switch {
	case err != nil && ctx.Err() != nil:
		return causeCancelled
	case err != nil || report.boxLost:
		return causeBoxFailed
	case report.overDisk:
		return causeOverDisk
	case !saved:
		return causeUnsaved
	}
	return ""
}

// retireInterpreter ends the language's interpreter if it can't run a job of the shape, and says why.
func (b *sessionBox) retireInterpreter(shape core.Shape) (cause lossCause) {
	language := shape.Language.Describe()
	switch in := b.interpreters[language.Plugin]; {
	case in == nil:
		return ""
	case !sameInterpreter(in.language, language):
		cause = causePlugin
	case !in.suits(shape):
		cause = causeContext
	default:
		return ""
	}
	b.interpreters[language.Plugin].Kill()
	delete(b.interpreters, language.Plugin)
	return cause
}
