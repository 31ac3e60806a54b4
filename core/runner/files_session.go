package runner

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// addFiles adds a request's files to the session. It refuses those that can't fit, because a box ends when its disk
// fills up during an upload.
func addFiles(_ context.Context, session *sessionstore.Session, job core.Job, plan core.Plan) error {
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
func (s *instance) restore(session *sessionstore.Session) error {
	var changed []core.Blob
	for name, file := range session.Files {
		if s.folder.files[name] == file {
			continue
		}
		data, err := session.Read(name)
		if err != nil {
			return err
		}
		changed = append(changed, core.Blob{Path: name, Data: data})
	}
	for name, old := range s.folder.files {
		// Files that will be replaced go first too, so that the disk never has to hold more than the result.
		if session.Files[name] != old {
			s.link.Remove(wire.WorkDir, name)
		}
	}
	s.link.Put(wire.WorkDir, changed)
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
