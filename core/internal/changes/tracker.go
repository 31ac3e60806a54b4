package changes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"sandbox/core"
	"sandbox/core/hostfs"
	"sandbox/core/internal/hosttree"
)

// collectAttempts bounds how often a collection starts again because the session's set was applied or discarded meanwhile.
const collectAttempts = 3

// renewAfter is how long the calls of a session that change nothing also write nothing. Then one puts off the set's expiry.
const renewAfter = time.Hour

var errOvertaken = core.Errorf(core.ErrConflict, "the session's changes kept being applied or discarded while new ones were stored: run the code again")

type tracker struct {
	store *Store
	job   core.TrackedJob
	born  string

	mu sync.Mutex
	// restored has the folders whose views were made for this job.
	restored map[string]bool
	set      core.ChangeSet
	notes    []string
}

func (s *Store) Track(job core.TrackedJob) core.ChangeTracker {
	return &tracker{store: s, job: job, restored: map[string]bool{}}
}

func (t *tracker) InSession(born string) { t.born = born }

func (t *tracker) session() session {
	return session{core.SessionID{Owner: t.job.Caller, Name: t.job.Session}, t.born}
}

func (t *tracker) Revision(context.Context) (string, error) {
	m, err := t.store.loadSession(t.session())
	return m.revision(), err
}

func (m *manifest) revision() string {
	if m == nil {
		return ""
	}
	return m.id()
}

// folder gives the zero value if m has nothing for the path.
func (m *manifest) folder(path string) folder {
	if m != nil {
		for _, f := range m.folders {
			if f.Path == path {
				return f
			}
		}
	}
	return folder{}
}

func (t *tracker) Collected() (core.ChangeSet, []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.set, t.notes
}

// Restore visits each folder before what is in it, also the folders that have not changed.
func (t *tracker) Restore(ctx context.Context, mount core.HostMount, visit func(core.Edit, io.Reader) error) error {
	m, err := t.store.loadSession(t.session())
	if m == nil {
		return err
	}
	h, err := openHost(hosttree.Tree{Root: mount.Root, Source: mount.Source})
	if err != nil {
		return fmt.Errorf("open %q: %w", mount.Source, err)
	}
	defer h.close()
	t.mu.Lock()
	t.restored[h.path] = true
	t.mu.Unlock()
	for _, e := range restorable(m.folder(h.path), h) {
		if err := ctx.Err(); err != nil {
			return err
		}
		edit := core.Edit{Entry: core.Entry{Path: e.Path, Mode: e.New.Mode, ModTime: e.ModTime, Size: core.Size(e.New.Size), Target: e.New.Target}}
		switch e.New.Type {
		case absent:
			edit.Deleted = true
		case subdir:
			edit.Mode |= fs.ModeDir
		case symlink:
			edit.Mode = fs.ModeSymlink | fs.ModePerm
		}
		if e.New.Type == regular {
			err = t.store.readBlob(m, e.New.content, func(r io.Reader) error { return visit(edit, r) })
		} else {
			err = visit(edit, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restorable adds the folders that lead to the changes, and drops the deletions that another one covers.
func restorable(f folder, h *host) (entries []entry) {
	types := map[string]fileType{}
next:
	for _, e := range f.changes() {
		for _, dir := range slices.Backward(slices.Collect(ancestors(e.Path))) {
			if known, seen := types[dir]; seen && known != subdir {
				continue next
			} else if !seen {
				parent := entry{Path: dir, New: state{Type: subdir, Mode: 0o755}, ModTime: e.ModTime}
				if info, _ := h.lookup(dir); info != nil && info.IsDir() {
					parent.New.Mode, parent.ModTime = permissions(info.Mode()), info.ModTime()
				}
				entries, types[dir] = append(entries, parent), subdir
			}
		}
		entries, types[e.Path] = append(entries, e), e.New.Type
	}
	return entries
}

func (t *tracker) Collect(ctx context.Context, views []core.View) (revision string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.set, t.notes = core.ChangeSet{}, nil
	edits := make([][]core.Edit, len(views))
	for i, view := range views {
		if edits[i], err = view.Edits(ctx); err != nil {
			return "", err
		}
	}
	for range collectAttempts {
		if revision, err = t.collect(ctx, views, edits); !errors.Is(err, errOvertaken) {
			break
		}
	}
	return revision, err
}

// collect reads from the guest without the store's lock, so that no guest can hold up other callers.
func (t *tracker) collect(ctx context.Context, views []core.View, edits [][]core.Edit) (string, error) {
	prior, err := t.store.loadSession(t.session())
	if err != nil {
		return "", err
	}
	in := &incoming{dir: t.store.path("incoming", newToken()), limits: t.store.limits, kept: map[string]bool{}}
	defer in.discard()
	var left leftOut
	folders := map[string]folder{}
	for i, view := range views {
		if len(edits[i]) == 0 && prior == nil {
			continue
		}
		f, err := t.collectView(ctx, view, edits[i], prior, in, &left)
		if err != nil {
			return "", fmt.Errorf("the changes to %q were not kept: %w", view.Mount().Source, err)
		}
		if len(folders[f.Path].changes()) == 0 {
			folders[f.Path] = f
		} else if len(f.changes()) > 0 {
			return "", overlapError(f.Path)
		}
	}
	all, err := merge(prior, folders)
	if err != nil {
		return "", err
	}
	if prior == nil && len(all) == 0 {
		t.notes = left.notes()
		return "", nil
	}
	base := prior
	if base == nil {
		base = &manifest{header: header{Series: newToken(), Caller: t.job.Caller, Session: t.job.Session}}
	}
	next := base.successor(all, t.store.limits.age)
	if err := t.store.limits.check(next); err != nil {
		return "", err
	}
	if prior != nil && reflect.DeepEqual(all, prior.folders) && next.Expires.Sub(prior.Expires) < renewAfter {
		next = prior
	} else if err := t.store.locked(ctx, func() error { return t.commit(prior, next, in, &left) }); err != nil {
		return "", err
	}
	if t.notes = left.notes(); next.hasChanges() {
		t.set = next.changeSet()
	}
	if len(all) == 0 {
		return "", nil
	}
	return next.id(), nil
}

// merge keeps the session's changes to the folders that this job did not mount.
func merge(prior *manifest, collected map[string]folder) (all []folder, err error) {
	if prior != nil {
		all = filter(prior.folders, func(f folder) bool { return collected[f.Path].Path == "" })
	}
	for _, f := range collected {
		if len(f.Entries) > 0 {
			all = append(all, f)
		}
	}
	slices.SortFunc(all, func(a, b folder) int { return strings.Compare(a.Path, b.Path) })
	for i, outer := range all {
		for _, inner := range all[i+1:] {
			if !hostfs.Within(inner.Path, outer.Path) || len(inner.changes()) == 0 {
				continue
			}
			for _, e := range outer.changes() {
				if name := outer.hostPath(e.Path); hostfs.Within(name, inner.Path) || hostfs.Within(inner.Path, name) {
					return nil, overlapError(inner.Path)
				}
			}
		}
	}
	return all, nil
}

func overlapError(dir string) error {
	return core.Errorf(core.ErrBadRequest, "the changes were not kept, because %q was changed through two mounts: give it only one edit mount", dir)
}

// commit needs the lock.
func (t *tracker) commit(prior, next *manifest, in *incoming, left *leftOut) error {
	s := t.store
	if current, err := s.loadSession(t.session()); err != nil {
		return err
	} else if current.revision() != prior.revision() {
		return errOvertaken
	}
	if len(next.folders) == 0 {
		return s.remove(next.Series)
	}
	live, err := s.sweep()
	if err != nil {
		return err
	}
	evicted, err := s.limits.evictions(next.header, filter(live, func(h header) bool { return h.Series != next.Series }))
	if err != nil {
		return err
	}
	err = in.moveTo(s.path("sets", next.Series), next.blobs())
	if err == nil && t.job.Session != "" {
		err = atomic.WriteFile(s.sessionFile(t.session()), strings.NewReader(next.Series))
	}
	if err == nil {
		err = s.save(next, manifestName)
	}
	if err != nil {
		if prior == nil {
			_ = os.RemoveAll(s.path("sets", next.Series))
		} else {
			s.removeUnusedBlobs(prior)
		}
		return core.FileError("can't store the changes", s.dir, err)
	}
	if prior != nil {
		s.removeUnusedBlobs(next)
	}
	for _, h := range evicted {
		if s.remove(h.Series) == nil && h.Caller == next.Caller && h.hasChanges() {
			left.evicted = append(left.evicted, h.id())
		}
	}
	return nil
}
