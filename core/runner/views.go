package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/internal/foldercopy"
	"sandbox/core/internal/hosttree"
)

// view is a box's copy-on-write view of an edit mount. It implements [core.View].
type view struct {
	guest link.View
	mount core.HostMount
	// copied is set if the view shows the host's folder as it was when the box was made.
	copied bool
	since  time.Time
	limit  core.Size
	// edits is the list for the current collection, and err is the failure that left the link unusable.
	edits []core.Edit
	err   error
	// covered are the host's paths at which the view has an entry of its own that is not among the stored changes.
	covered map[string]hostState
}

func (v *view) Mount() core.HostMount { return v.mount }

func (v *view) Since() time.Time { return v.since }

func (v *view) Edits(context.Context) ([]core.Edit, error) { return v.edits, nil }

func (v *view) Read(paths []string) core.Tree {
	return func(ctx context.Context, visit func(core.Entry, io.Reader) error) error {
		// After an error of the caller's, the rest is still read, which keeps the link usable.
		var visitErr error
		if v.err == nil {
			v.err = v.guest.Read(paths, v.limit)(ctx, func(entry core.Entry, content io.Reader) error {
				if visitErr == nil {
					visitErr = visit(entry, content)
				}
				return nil
			})
		}
		return cmp.Or(v.err, visitErr)
	}
}

// openViews prepares the views of a box that has just started.
func (s *instance) openViews(ctx context.Context, shape core.Shape) error {
	copies := map[core.HostMount]bool{}
	if box, ok := s.box.(interface{ CopiedViews() []core.HostMount }); ok {
		for _, mount := range box.CopiedViews() {
			copies[mount] = true
		}
	}
	for _, mount := range shape.Mounts {
		if !mount.Edit {
			continue
		}
		v := &view{guest: s.link.View(len(s.views)), mount: mount, copied: copies[mount], since: s.looked, limit: shape.Resources.Disk}
		if s.views = append(s.views, v); v.copied {
			if err := s.copyFolder(ctx, v, shape.Hidden); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *instance) copyFolder(ctx context.Context, v *view, hidden core.Hidden) error {
	var size foldercopy.Size
	tree := v.guest.WriteTree()
	err := foldercopy.Tree(v.mount, hidden).Walk(ctx, func(entry hosttree.Entry, content io.Reader) error {
		if err := size.Add(entry); err != nil {
			return err
		}
		return tree.Put(ctx, core.Entry{Path: entry.Path, Mode: entry.Mode, ModTime: entry.ModTime, Size: core.Size(entry.Size), Target: entry.Target}, content)
	})
	if err = cmp.Or(err, tree.Close()); errors.Is(err, link.ErrDiskFull) || errors.Is(err, link.ErrLost) {
		return explainSending(err, size.Bytes, s.resources)
	} else if err != nil {
		return foldercopy.Error(s.backend, v.mount, err)
	}
	v.guest.MarkCopied()
	s.footprint += size.Bytes
	return nil
}

// restoreViews brings a session's stored changes into a box that has not had them. After an error, the box is closed.
func (s *instance) restoreViews(ctx context.Context, job core.Job) error {
	if len(s.views) > 0 && job.Changes == nil {
		return core.Errorf(core.ErrUnavailable, "the changes to an edit mount have nowhere to be stored: give the engine a ChangeStore, or mount the folder for reading")
	}
	if len(s.views) == 0 || job.Session == "" || s.viewsRestored {
		return nil
	}
	revision, err := job.Changes.Revision(ctx)
	for _, v := range s.views {
		if err == nil && revision != "" {
			err = v.restore(ctx, job.Changes)
		}
	}
	if err == nil {
		s.viewsRestored, s.viewsRevision = true, revision
		return nil
	}
	s.Close()
	if errors.Is(err, link.ErrDiskFull) {
		return core.Errorf(core.ErrBadRequest, `the session's changes to its mounts don't fit on the box's disk of %s: send a larger "disk" (--disk on the command line), or apply or discard them`,
			s.resources.Disk)
	}
	return fmt.Errorf("restore the session's changes to its mounts: %w", err)
}

func (v *view) restore(ctx context.Context, changes core.ChangeTracker) error {
	tree := v.guest.WriteTree()
	err := changes.Restore(ctx, v.mount, func(edit core.Edit, content io.Reader) error {
		if edit.Deleted || edit.Opaque {
			if err := tree.Remove(edit.Path); err != nil || edit.Deleted {
				return err
			}
		}
		return tree.Put(ctx, edit.Entry, content)
	})
	return cmp.Or(err, tree.Close())
}

// collectViews stores what the run did to its edit mounts. If that fails, the report says so, and has a collectErr.
func (s *instance) collectViews(ctx context.Context, job core.Job, r *report) {
	if len(s.views) == 0 || r.refusal != nil {
		return
	}
	if r.collectErr == nil {
		// A cancelled call keeps its changes, as it keeps its files.
		r.collectErr = s.storeViews(context.WithoutCancel(ctx), job)
	}
	if r.collectErr != nil && job.Session == "" {
		r.fail(fmt.Sprintf("The run's changes to its mounts are lost, because they could not be stored: %v.", r.collectErr))
	}
}

func (s *instance) storeViews(ctx context.Context, job core.Job) (err error) {
	views := make([]core.View, len(s.views))
	for i, v := range s.views {
		defer func() { v.edits = nil }()
		if v.edits, err = v.guest.Edits(ctx); err != nil {
			return fmt.Errorf("in %.200q, %w", v.mount.Path, err)
		}
		views[i] = v
	}
	s.viewsRevision, err = job.Changes.Collect(ctx, views)
	for _, v := range s.views {
		err = cmp.Or(err, v.err)
	}
	if err != nil || job.Session == "" {
		return err
	}
	stored, _ := job.Changes.Collected()
	s.hasUnstored = false
	for _, v := range s.views {
		s.hasUnstored = v.noteUnstored(stored) || s.hasUnstored
	}
	return nil
}
