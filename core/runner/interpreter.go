package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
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
	// files are the session's files as the box has them.
	files map[string]sessionstore.File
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
	in.instance, in.shape, in.cells, in.files = nil, core.Shape{}, 0, nil
}

// run runs the job and saves the files that changed. If the box can't serve another call, lost says why.
func (in *interpreter) run(ctx context.Context, job core.Job, plan core.Plan, session *sessionstore.Session) (_ core.Outcome, lost lossCause, _ error) {
	changes := &sessionChanges{session: session, returning: job.KeepFiles, room: core.MaxReturned}
	report, err := in.instance.run(ctx, job, plan, []link.Folder{{
		Dir: wire.WorkDir, Files: sessionstore.MaxFiles, Bytes: job.Resources.Disk, Sink: changes.save, Removed: session.Remove,
	}})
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
	report.Files = changes.returned
	if changes.unreturned > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("%d of the files made are in the session, but too large or too many to come back.", changes.unreturned))
	}
	if err = report.collectErr; err == nil {
		err = session.Commit(job.Resources.Disk)
	}
	if err != nil {
		report.fail(fmt.Sprintf("This call's changes were not saved, so the session's files stay as they were before it: %v.", err))
		return report.Outcome, cmp.Or(lost, causeUnsaved), nil
	}
	if in.inSession {
		in.files, in.born, in.lastUsed = maps.Clone(session.Files), session.Born, time.Now()
	}
	return report.Outcome, lost, nil
}

// addFiles adds a request's files to the session. It refuses those that can't fit, because a box ends when its disk
// fills up during an upload.
func addFiles(session *sessionstore.Session, job core.Job, plan core.Plan) error {
	if len(job.Files) == 0 {
		return nil
	}
	sizes := map[string]core.Size{}
	for name, file := range session.Files {
		sizes[name] = file.Size
	}
	for _, file := range job.Files {
		sizes[file.Path] = core.Size(len(file.Data))
	}
	if len(sizes) > sessionstore.MaxFiles {
		return core.Errorf(core.ErrBadRequest, "a session keeps at most %d files: send fewer, or delete some", sessionstore.MaxFiles)
	}
	var used core.Size
	for _, size := range sizes {
		used += onDisk(size)
	}
	support := slices.Concat(job.Modules, plan.Files)
	if worker := job.Language.Describe().Worker; worker != nil {
		support = append(support, worker.Files...)
	}
	for _, file := range support {
		used += onDisk(core.Size(len(file.Data)))
	}
	if used > job.Resources.Disk {
		return core.Errorf(core.ErrBadRequest, "the files don't fit on the box's disk of %s beside those of the session: send less, delete some, or raise limits.disk in config.toml", job.Resources.Disk)
	}
	if err := core.CheckClashes(slices.Collect(maps.Keys(sizes))); err != nil {
		return err
	}
	for _, file := range job.Files {
		if err := session.Write(file.Path, bytes.NewReader(file.Data), int64(len(file.Data))); err != nil {
			return err
		}
	}
	return nil
}

// onDisk rounds a file's size up to the whole pages that it takes in a box.
func onDisk(size core.Size) core.Size {
	const page = 4 * core.KiB
	return (size + page - 1) / page * page
}

// restore queues what other languages, other processes and the request have changed since the box last had a call. If
// it fails, it has queued nothing.
func (in *interpreter) restore(session *sessionstore.Session) error {
	var changed []core.Blob
	for name, file := range session.Files {
		if in.files[name] == file {
			continue
		}
		data, err := session.Read(name)
		if err != nil {
			return err
		}
		changed = append(changed, core.Blob{Path: name, Data: data})
	}
	for name, old := range in.files {
		// Files that will be replaced go first too, so that the disk never has to hold more than the result.
		if session.Files[name] != old {
			in.link.Remove(wire.WorkDir, name)
		}
	}
	in.link.Put(wire.WorkDir, changed)
	return nil
}

// sessionChanges saves the files that a call made, and keeps for its result as many as a run may return.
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
