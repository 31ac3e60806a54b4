package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// maxSunkEntries bounds the files, folders and links that a run gives to a sink.
const maxSunkEntries = 100_000

// transfer moves one job's files into a box and out again.
type transfer struct {
	box *instance
	job core.Job
	// session is nil for a one-off run.
	session *sessionstore.Session
	// before is the session's folder at the start of the run, and arrived has the paths that the box sent back.
	before  map[string]sessionstore.File
	arrived []string
	results *results
}

// sendFiles gives the box the job's files, or in a session what it lacks of the session's. The session is nil for a
// one-off run. After an error, the box can serve another call only if it is still alive.
func (s *instance) sendFiles(ctx context.Context, job core.Job, session *sessionstore.Session) (*transfer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := s.restoreViews(ctx, job); err != nil {
		return nil, err
	}
	t := &transfer{box: s, job: job, session: session, results: newResults(job)}
	if session == nil {
		return t, s.sendInputs(ctx, job)
	}
	session.SetBox(job.SessionBox)
	t.before = session.Snapshot()
	return t, s.restore(ctx, session)
}

// folders says what to collect after the job.
func (t *transfer) folders() []link.Folder {
	work := link.Folder{Dir: wire.WorkDir, Bytes: t.job.Resources.Disk, NoCaches: t.session == nil}
	switch {
	case t.session != nil:
		work.Files, work.Mirror, work.Sink, work.Removed = sessionstore.MaxEntries, true, t.saveInSession, t.session.Remove
	case t.job.Sink != nil:
		work.Files, work.Tree = maxSunkEntries, true
		work.Sink = func(header wire.FileHeader, content io.Reader) error {
			return t.results.add(link.EntryOf(header), content)
		}
	case t.job.KeepFiles:
		work.Files, work.Bytes, work.Sink = core.MaxFiles, core.MaxReturned, link.Keep(&t.results.files)
	default:
		return nil
	}
	return []link.Folder{work}
}

// finish adds the collected files to the report, and commits the session. If it returns false, the session's files are
// as they were before the call, and the box must not serve another.
func (t *transfer) finish(report *report) (saved bool) {
	if t.session == nil {
		t.results.addTo(report, "Some files were left out")
		if report.collectErr != nil && (t.job.KeepFiles || t.job.Sink != nil) {
			report.fail("The run's files could not all be returned: " + report.collectErr.Error() + ".")
		}
		return true
	}
	err := cmp.Or(report.collectErr, t.returnChanges())
	if err == nil {
		err = t.session.Commit(t.job.Resources.Disk)
	}
	if err != nil {
		t.results.addTo(report, "Some files were left out")
		report.fail(fmt.Sprintf("This call's changes were not saved, so the session's files stay as they were before it: %v.", err))
		return false
	}
	t.results.addTo(report, "Some files are in the session, but were left out of the result")
	t.box.folder = workFolder{files: t.session.Snapshot(), revision: t.session.Revision}
	return true
}
