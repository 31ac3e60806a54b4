package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// interpreter is the box in which one plugin's languages keep a session's variables.
type interpreter struct {
	// station is nil until the first call has a box.
	*station
	session core.SessionID
	plugin  string
	// fit differs when the box is not what a call needs.
	fit   string
	cells int
	// files are the session's as the box has them.
	files map[string]sessionstore.File
	// spent holds when the box can serve no further call.
	spent bool
	// wake ends the watch that is kept on it between calls.
	wake func()
}

// run brings the box's files up to date, runs the job, and saves what changed.
func (in *interpreter) run(ctx context.Context, job core.Job, plan core.Plan, session *sessionstore.Session) (core.Outcome, error) {
	if err := cmp.Or(ctx.Err(), addFiles(session, job.Files)); err != nil {
		return core.Outcome{}, err
	}
	in.spent = true
	if err := in.restore(session); err != nil {
		return core.Outcome{}, err
	}
	changes := &sessionChanges{session: session, returning: job.KeepFiles, room: core.MaxReturned}
	report, err := in.station.run(ctx, job, plan, []link.Folder{{
		Dir: wire.WorkDir, Files: sessionstore.MaxFiles, Bytes: job.Resources.Disk, Sink: changes.save, Removed: session.Remove,
	}})
	if err != nil {
		return core.Outcome{}, err
	}
	report.Files = changes.returned
	if changes.unreturned > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("%d of the files made are in the session, but too large or too many to come back.", changes.unreturned))
	}
	if err = report.uncollected; err == nil {
		err = session.Commit(job.Resources.Disk)
	}
	if err != nil {
		report.fail(fmt.Sprintf("This call's changes were not saved, so the session's files stay as they were before it: %v.", err))
		return report.Outcome, nil
	}
	in.files, in.spent = maps.Clone(session.Files), !report.answered
	return report.Outcome, nil
}

func addFiles(session *sessionstore.Session, sent []core.Blob) error {
	if len(sent) == 0 {
		return nil
	}
	for _, file := range sent {
		if err := session.Write(file.Path, bytes.NewReader(file.Data), int64(len(file.Data))); err != nil {
			return err
		}
	}
	return core.CheckClashes(slices.Collect(maps.Keys(session.Files)))
}

// restore queues what other languages, other processes and the request have changed since the box last had a call.
func (in *interpreter) restore(session *sessionstore.Session) error {
	for name := range in.files {
		if _, kept := session.Files[name]; !kept {
			in.link.Remove(wire.WorkDir, name)
		}
	}
	for name, file := range session.Files {
		if in.files[name] == file {
			continue
		}
		data, err := session.Read(name)
		if err != nil {
			return err
		}
		in.link.Put(wire.WorkDir, []core.Blob{{Path: name, Data: data}})
	}
	return nil
}

// sessionChanges saves the files that a call made, and keeps as many for its result as any run's may have.
type sessionChanges struct {
	session    *sessionstore.Session
	returning  bool
	room       core.Size
	returned   []core.Blob
	unreturned int
}

func (c *sessionChanges) save(header wire.FileHeader, content io.Reader) error {
	if c.returning && len(c.returned) < core.MaxFiles && core.Size(header.Size) <= c.room {
		if err := link.Keep(&c.returned)(header, content); err != nil {
			return err
		}
		c.room -= core.Size(header.Size)
		content = bytes.NewReader(c.returned[len(c.returned)-1].Data)
	} else if c.returning {
		c.unreturned++
	}
	return c.session.Write(string(header.Path), content, header.Size)
}
