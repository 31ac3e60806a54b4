package changes

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// finish removes the backups, and gives the folders their final modes.
func (w *writer) finish() error {
	for i, e := range w.Entries {
		if e.Old.Type == absent || e.keepsFolder() {
			continue
		}
		dir, _, err := w.host.parent(e.Path)
		if err == nil {
			err = w.discard(dir, w.backup(i))
		}
		if err != nil && !errors.Is(err, errNoFolder) {
			return w.failed(e, err)
		}
	}
	return w.settleModes(func(e entry) state {
		if e.New.Type == subdir {
			return e.New
		}
		return e.Old // It stays if the host has put something in it.
	})
}

// settleModes takes the folders from their working modes to those of the given states.
func (w *writer) settleModes(final func(entry) state) error {
	for _, e := range slices.Backward(w.Entries) {
		if s := final(e); s.Type == subdir && s.Mode != e.workingMode() {
			if err := w.setMode(e.Path, e.workingMode(), s.Mode); err != nil && !errors.Is(err, errNoFolder) {
				return w.failed(e, err)
			}
		}
	}
	return nil
}

// discard removes one of the apply's temporary names, if it exists.
func (w *writer) discard(dir *hostDir, name string) error {
	if exists, err := dir.has(name); !exists {
		return err
	}
	w.store.checkpoint()
	return dir.RemoveAll(name)
}

// undo takes the steps back. It removes only what is exactly as the apply wrote it. Where something else has an old version's
// name, that version gets a visible name beside it, which is returned.
func (w *writer) undo() (kept []string, err error) {
	// A folder that could not have its name back is restored under its other name.
	movedTo := map[string]string{}
	for _, i := range slices.Backward(w.order()) {
		e := w.Entries[i]
		for dir := range ancestors(e.Path) {
			if other, moved := movedTo[dir]; moved {
				e.Path = other + strings.TrimPrefix(e.Path, dir)
				break
			}
		}
		other, err := w.undoStep(i, e)
		if err != nil && !errors.Is(err, errNoFolder) {
			return kept, w.failed(e, err)
		}
		if e.Old.Type == absent && e.New.Type != absent {
			// No backup shows that this step has been undone, and a repeat would remove an equal file that came later.
			w.Entries[i].New, w.journal.shortened = state{}, true
		}
		if other != "" {
			kept, movedTo[w.Entries[i].Path] = append(kept, w.hostPath(other)), other
		}
	}
	if err := w.settleModes(func(e entry) state { return e.Old }); err != nil {
		return kept, err
	}
	return kept, w.syncFolders()
}

func (w *writer) undoStep(i int, e entry) (keptAt string, err error) {
	dir, name, err := w.host.parent(e.Path)
	if err != nil {
		return "", err
	}
	if err := w.discard(dir, w.staged(i)); err != nil {
		return "", err
	}
	hasBackup, err := dir.has(w.backup(i))
	if err != nil {
		return "", err
	}
	if e.New.Type != absent && (hasBackup || e.Old.Type == absent) {
		if err := w.removeIfAsWritten(dir, name, e.New); err != nil {
			return "", err
		}
	}
	other := strings.ToValidUTF8(name[:min(len(name), 200)], "") + strings.TrimSuffix(w.backup(i), ".old") + ".orig"
	if hasBackup {
		if err = w.rename(dir, w.backup(i), name); errors.Is(err, fs.ErrExist) {
			err = w.rename(dir, w.backup(i), other)
		}
	}
	if exists, _ := dir.has(other); exists {
		keptAt = path.Join(path.Dir(e.Path), other)
	}
	return keptAt, err
}

func (w *writer) removeIfAsWritten(dir *hostDir, name string, written state) error {
	now, err := dir.state(name, io.Discard)
	if offLimits(err) != nil || inFlux(err) {
		return nil
	}
	if err != nil || now != written && (now.Type != subdir || written.Type != subdir) {
		return err
	}
	w.store.checkpoint()
	// A folder that is not empty stays, and the error for that counts as ErrExist.
	if err := dir.Remove(name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
