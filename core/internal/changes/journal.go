package changes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sandbox/core"
)

// A journal's suffix says what must be done if it is found.
const (
	toUndo   = ".undo"
	toFinish = ".finish"
)

// journal is written before an apply touches the host. Its folders have a step for each path that will change.
type journal struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Token is in the names of the apply's temporary files.
	Token        string   `json:"token"`
	Folders      []folder `json:"folders"`
	HasRemainder bool     `json:"has_remainder,omitempty"`
	// shortened says that steps have been undone and emptied since the journal was stored.
	shortened bool
}

func (s *Store) journalFile(j *journal, suffix string) string { return s.path("journals", j.ID+suffix) }

func (s *Store) begin(j *journal) error {
	for _, suffix := range []string{toUndo, toFinish} {
		if _, err := os.Lstat(s.journalFile(j, suffix)); err == nil {
			return core.Errorf(core.ErrConflict, "an earlier apply of %s was cut short, and must be cleaned up first: make its folders writable", j.ID)
		}
	}
	s.checkpoint()
	if err := cmp.Or(writeJSON(s.journalFile(j, toUndo), j), s.syncJournals()); err != nil {
		_ = os.Remove(s.journalFile(j, toUndo))
		return core.FileError("nothing was applied, because the journal can't be written", s.dir, err)
	}
	return nil
}

// commit is the moment from which the changes count as applied.
func (s *Store) commit(j *journal) error {
	s.checkpoint()
	return os.Rename(s.journalFile(j, toUndo), s.journalFile(j, toFinish))
}

func (s *Store) syncJournals() error {
	dir, err := os.Open(s.path("journals"))
	if err != nil {
		return err
	}
	defer dir.Close()
	return syncFolder(dir)
}

// eachFolder stops at the first failure.
func (s *Store) eachFolder(j *journal, do func(*writer) error) error {
	for i := range j.Folders {
		if err := s.inFolder(j, i, do); err != nil {
			return err
		}
	}
	return nil
}

// everyFolder goes on after a failure, so that one folder's trouble does not leave the others half written.
func (s *Store) everyFolder(j *journal, do func(*writer) error) (err error) {
	for i := range j.Folders {
		err = cmp.Or(err, s.inFolder(j, i, do))
	}
	return err
}

func (s *Store) inFolder(j *journal, i int, do func(*writer) error) error {
	f := j.Folders[i]
	h, err := reopen(f)
	if err != nil {
		return fmt.Errorf("open %q: %w", f.Path, err)
	}
	defer h.close()
	return do(&writer{folder: f, store: s, journal: j, host: h, token: fmt.Sprintf("%s-%d", j.Token, i)})
}

// finish retires the set and removes the backups. Like undo, it can be cut short and repeated.
func (s *Store) finish(j *journal) error {
	if err := s.syncJournals(); err != nil {
		return err
	}
	s.checkpoint()
	if err := cmp.Or(s.retire(j), s.everyFolder(j, (*writer).finish)); err != nil {
		return err
	}
	s.checkpoint()
	return os.Remove(s.journalFile(j, toFinish))
}

// retire removes the applied set, or replaces it with its skipped changes.
func (s *Store) retire(j *journal) error {
	series := seriesOf(j.ID)
	if h := (header{}); s.read(series, &h, nil) != nil || h.id() != j.ID {
		return nil
	}
	if !j.HasRemainder {
		return s.remove(series)
	}
	if err := os.Rename(s.path("sets", series, remainderName), s.path("sets", series, manifestName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if m, _ := s.loadSeries(series); m != nil {
		s.removeUnusedBlobs(m)
	}
	return nil
}

// undo returns the old versions that could not have their names back.
func (s *Store) undo(j *journal) (kept []string, err error) {
	err = s.everyFolder(j, func(w *writer) error {
		names, err := w.undo()
		kept = append(kept, names...)
		return err
	})
	if err != nil {
		if j.shortened {
			_ = writeJSON(s.journalFile(j, toUndo), j) // On a full disk the longer journal still serves.
		}
		return kept, err
	}
	s.checkpoint()
	return kept, os.Remove(s.journalFile(j, toUndo))
}

func keptSentence(kept []string) string {
	if len(kept) == 0 {
		return ""
	}
	return ". Files that were edited meanwhile stay as they are, and their earlier versions are at " + someOf(kept, namesInConflict)
}

// Recover costs one look at a folder if there is nothing to do.
func (s *Store) Recover(ctx context.Context) ([]string, error) {
	names, err := s.names("journals")
	if len(names) > 0 {
		err = s.locked(ctx, func() error { return nil })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	sentences := s.recovered
	s.recovered = nil
	return sentences, err
}

// recoverAll needs the lock, which shows that no journal belongs to a live apply.
func (s *Store) recoverAll() error {
	names, err := s.names("journals")
	for _, name := range names {
		if suffix := filepath.Ext(name); suffix != toUndo && suffix != toFinish {
			_ = os.Remove(s.path("journals", name)) // It was still being written.
			continue
		}
		s.report(s.recoverOne(s.path("journals", name)))
	}
	return err
}

func (s *Store) report(sentence string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recovered = append(filter(s.recovered, func(earlier string) bool { return earlier != sentence }), sentence)
}

// recoverOne keeps a journal that it can't deal with, so that a later command tries again.
func (s *Store) recoverOne(file string) (sentence string) {
	var j journal
	data, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(data, &j) != nil || j.Version != formatVersion || !isToken(j.Token) {
		return fmt.Sprintf("An apply was cut short, and its journal %q is damaged or from a newer sandbox. The replaced files are in their folders, named .sandbox-*.old.", file)
	}
	if filepath.Ext(file) == toFinish {
		err, sentence = s.finish(&j), fmt.Sprintf("Applying the changes %s was cut short, and has now been finished.", j.ID)
	} else {
		var kept []string
		kept, err = s.undo(&j)
		sentence = fmt.Sprintf("Applying the changes %s was cut short, and has been undone%s.", j.ID, keptSentence(kept))
	}
	if err == nil {
		return sentence
	}
	// A folder that is gone may be on a disk that comes back.
	if isGone(err) && olderThan(file, s.limits.age) {
		_ = os.Remove(file)
	}
	return fmt.Sprintf("Applying the changes %s was cut short, and can't be cleaned up yet: %v. To give up on it, delete %q.", j.ID, err, file)
}
