package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sandbox/core"
)

// concurrentSyncs lets the file system commit many files at once.
const concurrentSyncs = 16

var errRaced = errors.New("it changed on the host while the changes were being applied")

// Apply destroys nothing until every new file is in place: what it replaces or deletes is only renamed, within its folder. So
// undoing it needs no space on the disk, and no record of how far it got.
func (s *Store) Apply(ctx context.Context, id string, skip []string) (remaining string, err error) {
	err = s.locked(ctx, func() error {
		m, err := s.load(id)
		if err != nil {
			return err
		}
		steps, skipped, err := plan(ctx, m, skip)
		if err != nil {
			return err
		}
		if len(steps) == 0 {
			remaining = id
			return nil
		}
		j := &journal{Version: formatVersion, ID: id, Token: newToken(), Folders: steps, HasRemainder: len(skipped) > 0}
		if j.HasRemainder {
			rest := m.successor(skipped, s.limits.age)
			if err := s.save(rest, remainderName); err != nil {
				return core.FileError("nothing was applied, because the skipped changes can't be stored", s.dir, err)
			}
			remaining = rest.id()
		}
		return s.run(ctx, m, j)
	})
	if err != nil {
		return "", err
	}
	return remaining, nil
}

func (s *Store) run(ctx context.Context, m *manifest, j *journal) error {
	if err := s.begin(j); err != nil {
		return err
	}
	err := s.eachFolder(j, func(w *writer) error { return w.write(ctx, m) })
	if err == nil {
		err = s.commit(j)
	}
	if err != nil {
		kept, undoErr := s.undo(j)
		if undoErr != nil {
			return fmt.Errorf("the changes were applied in part (%w), and can't be undone yet (%w): the next command tries again", err, undoErr)
		}
		return fmt.Errorf("nothing was applied: %w%s", err, keptSentence(kept))
	}
	if err := s.finish(j); err != nil {
		return fmt.Errorf("the changes were applied, but the old files can't be removed yet (%w): the next command tries again", err)
	}
	return nil
}

// writer carries out, finishes or undoes the steps in one folder.
type writer struct {
	folder
	store   *Store
	journal *journal
	host    *host
	token   string
	syncs   errgroup.Group
}

func (w *writer) prefix() string { return ".sandbox-" + w.token + "-" }

// staged names a step's new entry until it is complete, and backup names its old one until the apply is.
func (w *writer) staged(step int) string { return fmt.Sprintf("%s%d.new", w.prefix(), step) }
func (w *writer) backup(step int) string { return fmt.Sprintf("%s%d.old", w.prefix(), step) }

// keepsFolder reports whether a step changes at most a folder's mode.
func (e entry) keepsFolder() bool { return e.Old.Type == subdir && e.New.Type == subdir }

// workingMode is the mode of a step's folder during the apply.
func (e entry) workingMode() fs.FileMode {
	if e.Old.Type == subdir {
		return e.Old.Mode | ownerAccess
	}
	return e.New.Mode | ownerAccess
}

// order gives the deletions first, from the inside out, and then the other steps from the outside in.
func (w *writer) order() (steps []int) {
	for i, e := range slices.Backward(w.Entries) {
		if e.New.Type == absent {
			steps = append(steps, i)
		}
	}
	for i, e := range w.Entries {
		if e.New.Type != absent && !e.keepsFolder() {
			steps = append(steps, i)
		}
	}
	return steps
}

func (w *writer) write(ctx context.Context, m *manifest) (err error) {
	w.syncs.SetLimit(concurrentSyncs)
	defer func() { err = cmp.Or(err, w.syncs.Wait()) }()
	for _, e := range w.Entries {
		// Setting a mode that does not differ shows early whether the final one can be set.
		if e.keepsFolder() || e.Old.Type == subdir && e.Old.Mode != e.workingMode() {
			if err := w.setMode(e.Path, e.Old.Mode, e.workingMode()); err != nil {
				return w.failed(e, err)
			}
		}
	}
	for _, i := range w.order() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.step(m, i); err != nil {
			return w.failed(w.Entries[i], err)
		}
	}
	return w.syncFolders()
}

func (w *writer) failed(e entry, err error) error {
	switch {
	case errors.Is(err, errDamaged):
		return err
	case errors.Is(err, errRaced), errors.Is(err, errNoFolder), errors.Is(err, fs.ErrExist), inFlux(err):
		return core.Errorf(core.ErrConflict, "%q changed on the host meanwhile, or its name is taken in another spelling", w.hostPath(e.Path))
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // The rest names a temporary file.
	}
	return core.Errorf(core.ErrUnavailable, "can't write %q: %w", w.hostPath(e.Path), err)
}

func (w *writer) step(m *manifest, i int) error {
	e := w.Entries[i]
	if e.Old.Type == subdir {
		switch emptied, err := w.isEmptied(e.Path); {
		case err != nil:
			return err
		case !emptied && e.New.Type == absent:
			return nil // The folder stays, for what the host has put in it.
		case !emptied:
			return errRaced
		}
	}
	dir, name, err := w.host.parent(e.Path)
	if err != nil {
		return err
	}
	if e.New.Type != absent {
		if err := w.stage(m, dir, i); err != nil {
			return err
		}
	}
	if e.Old.Type != absent {
		if err := w.rename(dir, name, w.backup(i)); err != nil {
			return err
		}
		// Only now can nothing else write to it by its name.
		moved, err := dir.state(w.backup(i), io.Discard)
		if moved.Type == subdir && moved.Mode == e.workingMode() {
			moved.Mode = e.Old.Mode
		}
		if err != nil || moved != e.Old {
			return cmp.Or(err, errRaced)
		}
	}
	if e.Old.Type == subdir {
		// The backup will be removed with all that is in it.
		if emptied, err := w.isEmptied(path.Join(path.Dir(e.Path), w.backup(i))); !emptied || err != nil {
			return cmp.Or(err, errRaced)
		}
		if dir, _, err = w.host.parent(e.Path); err != nil {
			return err
		}
	}
	if e.New.Type == absent {
		return nil
	}
	return w.rename(dir, w.staged(i), name)
}

// isEmptied reports whether a folder has only this apply's backups.
func (w *writer) isEmptied(name string) (bool, error) {
	dir, err := w.host.dir(name)
	if err != nil {
		return false, err
	}
	names, err := dir.list()
	return !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, w.prefix()) }), err
}

func (w *writer) stage(m *manifest, dir *hostDir, i int) error {
	e, staged := w.Entries[i], w.staged(i)
	replaced, err := dir.lookup(path.Base(e.Path))
	if err != nil {
		return err
	}
	w.store.checkpoint()
	switch e.New.Type {
	case subdir:
		if err = dir.Mkdir(staged, ownerAccess); err == nil {
			dir.created(staged)
			err = w.setMode(path.Join(path.Dir(e.Path), staged), 0, e.workingMode())
		}
		if err == nil {
			dir, _, err = w.host.parent(e.Path) // This closes the new folder, which Windows would not rename.
		}
	case symlink:
		err = dir.Symlink(e.New.Target, staged)
	default:
		err = w.stageFile(m, dir, staged, e.New)
	}
	if err != nil {
		return err
	}
	return inherit(dir, staged, replaced, w.host.open[0].info)
}

func (w *writer) stageFile(m *manifest, dir *hostDir, name string, s state) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(w.store.copyBlob(file, m, s.content), file.Chmod(s.Mode)); err != nil {
		_ = file.Close()
		return err
	}
	w.syncs.Go(func() error { return cmp.Or(file.Sync(), file.Close()) })
	return nil
}

// rename replaces nothing.
func (w *writer) rename(dir *hostDir, from, to string) error {
	w.store.checkpoint()
	err := renameNew(dir, from, to)
	if err == nil {
		dir.created(to)
	}
	return err
}

// checkAndRename is for file systems that can't refuse to replace a name themselves.
func checkAndRename(dir *hostDir, from, to string) error {
	if taken, err := dir.has(to); taken || err != nil {
		return cmp.Or(err, fs.ErrExist)
	}
	return dir.Rename(from, to)
}

// setMode changes a folder's permissions, unless from is set and they are no longer that. Its other bits stay.
func (w *writer) setMode(name string, from, to fs.FileMode) error {
	dir, err := w.host.dir(name)
	if err != nil {
		return err
	}
	w.store.checkpoint()
	return dir.withFile(func(self *os.File) error {
		info, err := self.Stat()
		if err != nil || from != 0 && permissions(info.Mode()) != from {
			return err
		}
		return chmodFolder(self, info.Mode()&(fs.ModeSetgid|fs.ModeSticky)|to)
	})
}

// syncFolders makes the renames durable before the journal says that they were made.
func (w *writer) syncFolders() (err error) {
	var syncs errgroup.Group
	syncs.SetLimit(concurrentSyncs)
	defer func() { err = cmp.Or(err, syncs.Wait()) }()
	synced := map[string]bool{}
	for _, e := range w.Entries {
		name := path.Dir(e.Path)
		if synced[name] {
			continue
		}
		synced[name] = true
		dir, err := w.host.dir(name)
		if errors.Is(err, errNoFolder) {
			continue
		} else if err != nil {
			return w.failed(e, err)
		}
		self, err := dir.Open(".")
		if err != nil {
			return w.failed(e, err)
		}
		syncs.Go(func() error {
			defer self.Close()
			if err := syncFolder(self); err != nil {
				return w.failed(e, err)
			}
			return nil
		})
	}
	return nil
}
