package runner

import (
	"context"
	"fmt"
	"maps"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// workFolder is what the host knows of a box's working folder. The zero value is a new box's.
type workFolder struct {
	// files are the session's files as the box has them.
	files map[string]sessionstore.File
}

// transfer moves one job's files into a box and out again.
type transfer struct {
	box *instance
	job core.Job
	sessionChanges
}

// sendFiles gives the box the job's files, or in a session what it lacks of the session's. The session is nil for a
// one-off run. After an error, the box can serve another call only if it is still alive.
func (s *instance) sendFiles(ctx context.Context, job core.Job, session *sessionstore.Session) (*transfer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t := &transfer{box: s, job: job, sessionChanges: sessionChanges{session: session, returning: job.KeepFiles, room: core.MaxReturned}}
	if session != nil {
		return t, s.restore(session)
	}
	s.link.Put(wire.WorkDir, job.Files)
	return t, nil
}

// folders says what to collect after the job.
func (t *transfer) folders() []link.Folder {
	switch {
	case t.session != nil:
		return []link.Folder{{Dir: wire.WorkDir, Files: sessionstore.MaxFiles, Bytes: t.job.Resources.Disk, Sink: t.save, Removed: t.session.Remove}}
	case t.job.KeepFiles:
		return []link.Folder{{Dir: wire.WorkDir, Files: core.MaxFiles, Bytes: core.MaxReturned, Sink: link.Keep(&t.returned)}}
	}
	return nil
}

// finish adds the collected files to the report, and commits the session. If it returns false, the session's files are
// as they were before the call, and the box must not serve another.
func (t *transfer) finish(report *report) (saved bool) {
	report.Files = t.returned
	if t.session == nil {
		return true
	}
	if t.unreturned > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("%d of the files made are in the session, but too large or too many to come back.", t.unreturned))
	}
	err := report.collectErr
	if err == nil {
		err = t.session.Commit(t.job.Resources.Disk)
	}
	if err != nil {
		report.fail(fmt.Sprintf("This call's changes were not saved, so the session's files stay as they were before it: %v.", err))
		return false
	}
	t.box.folder.files = maps.Clone(t.session.Files)
	return true
}
