package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// walkInputs visits all that a job puts in its working folder.
func walkInputs(ctx context.Context, job core.Job, visit func(core.Entry, io.Reader) error) error {
	if job.Inputs != nil {
		err := job.Inputs(ctx, func(entry core.Entry, content io.Reader) error {
			if err := checkInput(entry); err != nil {
				return err
			}
			if entry.Size < 0 {
				return core.Errorf(core.ErrBadRequest, "the size of the file %.100q is not known: save it to a file first", entry.Path)
			}
			return visit(entry, content)
		})
		if err != nil {
			return err
		}
	}
	for _, file := range job.Files {
		if err := visit(core.Entry{Path: file.Path, Mode: sessionstore.DefaultMode, Size: core.Size(len(file.Data))}, bytes.NewReader(file.Data)); err != nil {
			return err
		}
	}
	return nil
}

func checkInput(entry core.Entry) error {
	if err := core.CheckPath(entry.Path); err != nil {
		return core.Errorf(core.ErrBadRequest, "the file path %.100q %w: rename it, or leave it out", entry.Path, err)
	}
	isLink := entry.Mode.Type() == fs.ModeSymlink && entry.Target != "" && len(entry.Target) < wire.MaxPathLength && !strings.Contains(entry.Target, "\x00")
	if entry.Mode&^wire.ModeBits != 0 || !isLink && (entry.Mode&fs.ModeSymlink != 0 || entry.Target != "") {
		return core.Errorf(core.ErrBadRequest, "%.100q is not a file, a folder or a link: leave it out", entry.Path)
	}
	return nil
}

// sendInputs streams a one-off run's files. Once they can't fit, it only adds up the rest, to say how much disk they need.
func (s *instance) sendInputs(ctx context.Context, job core.Job) error {
	var needed core.Size
	tree := s.link.WriteTree(wire.WorkDir)
	err := walkInputs(ctx, job, func(entry core.Entry, content io.Reader) error {
		if needed += onDisk(entry.Size); needed > s.resources.Disk {
			return ctx.Err()
		}
		return tree.Put(ctx, entry, content)
	})
	if err = cmp.Or(err, tree.Close()); err == nil && needed > s.resources.Disk {
		err = link.ErrDiskFull
	}
	return explainSending(err, needed, s.resources)
}

// explainSending adds the fix to an error that the size of the files caused.
func explainSending(err error, needed core.Size, resources core.Resources) error {
	switch {
	case errors.Is(err, link.ErrDiskFull):
		return doesNotFit(needed, resources.Disk)
	case errors.Is(err, link.ErrLost) && needed > resources.Memory/2:
		return fmt.Errorf("%w while it received its files; %w", err, core.SpaceError{Needed: needed, Limit: resources.Memory, InMemory: true})
	}
	return err
}

func doesNotFit(needed, disk core.Size) error { return core.SpaceError{Needed: needed, Limit: disk} }

// onDisk rounds a file's size up to the whole pages that it takes in a box.
func onDisk(size core.Size) core.Size {
	const page = 4 * core.KiB
	return (size + page - 1) / page * page
}

// diskUsed is what a session's files take in a box.
func diskUsed(files map[string]sessionstore.File) (used core.Size) {
	counted := map[string]bool{}
	for _, file := range files {
		if !counted[file.Blob] {
			counted[file.Blob], used = true, used+onDisk(file.Size)
		}
	}
	return used
}

// addFiles adds a request's files to the session, unless they can't fit in its box.
func addFiles(ctx context.Context, session *sessionstore.Session, job core.Job, plan core.Plan) error {
	if len(job.Files) == 0 && job.Inputs == nil {
		return nil
	}
	// written bounds what the host's disk takes, and unwritten is what the files past that bound would add.
	var written, unwritten core.Size
	err := walkInputs(ctx, job, func(entry core.Entry, content io.Reader) error {
		if written += onDisk(entry.Size); written > job.Resources.Disk {
			unwritten += onDisk(entry.Size)
			return ctx.Err()
		}
		if err := session.Add(entry, content); err != nil || len(session.Files) <= sessionstore.MaxEntries {
			return cmp.Or(err, ctx.Err())
		}
		return core.Errorf(core.ErrBadRequest, "a session keeps at most %d files, folders and links: send fewer, or delete some", sessionstore.MaxEntries)
	})
	if err != nil {
		return err
	}
	needed := diskUsed(session.Files) + unwritten
	support := slices.Concat(job.Modules, plan.Files)
	if worker := job.Language.Describe().Worker; worker != nil {
		support = append(support, worker.Files...)
	}
	for _, file := range support {
		needed += onDisk(core.Size(len(file.Data)))
	}
	if unwritten > 0 || needed > job.Resources.Disk {
		return doesNotFit(needed, job.Resources.Disk)
	}
	return nil
}
