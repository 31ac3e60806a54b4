package sessionstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"sandbox/core"
)

// MaxFiles bounds the files of one session.
const MaxFiles = 10_000

// Session is a session that is locked for one call. Changes take effect once they are committed.
type Session struct {
	*manifest
	store   *Store
	dir     string
	lock    *flock.Flock
	changed bool
}

// Open locks a session, waiting if another call has it, and creates it if there is none.
func (s *Store) Open(ctx context.Context, id core.SessionID, environment string) (_ *Session, err error) {
	session := &Session{store: s, dir: s.dirOf(id)}
	if session.lock, err = lockDir(ctx, session.dir); err != nil {
		return nil, err
	}
	session.manifest, err = s.read(session.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		session.changed = true
		session.manifest = &manifest{
			Version: formatVersion, SessionID: id, Born: rand.Text(), Environment: environment, Packages: map[string][]string{}, Files: map[string]File{},
		}
		err = s.checkQuotas(id)
	case err == nil && session.Environment != environment:
		err = core.Errorf(core.ErrBadRequest, "the session %q began with the environment %q, not %q: keep to that one, or use another session",
			id.Name, session.Environment, environment)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// Close drops what was not committed, and lets the next call in.
func (s *Session) Close() {
	if s.changed {
		if committed, err := s.store.read(s.dir); err == nil {
			removeUnusedBlobs(s.dir, committed.Files)
		} else if errors.Is(err, fs.ErrNotExist) {
			_ = remove(s.dir)
		}
	}
	_ = s.lock.Close()
}

// Read gives a file's content.
func (s *Session) Read(name string) ([]byte, error) {
	path := filepath.Join(s.dir, filepath.Base(s.Files[name].Blob))
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(s.store.Dir, err)
	}
	if err != nil || core.Size(len(data)) != s.Files[name].Size {
		return nil, damaged(path)
	}
	return data, nil
}

// Write saves a file of the given size.
func (s *Session) Write(name string, content io.Reader, size int64) error {
	file := File{Blob: strings.ToLower(rand.Text()), Size: core.Size(size)}
	s.changed = true
	if err := s.writeWhole(file.Blob, content, size); err != nil {
		return err
	}
	s.Files[name] = file
	return nil
}

func (s *Session) writeWhole(name string, content io.Reader, size int64) error {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		_, err = io.CopyN(file, content, size)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil {
		_ = os.Remove(filepath.Join(s.dir, name))
		return unwritable(s.dir, err)
	}
	return nil
}

// Remove forgets a file.
func (s *Session) Remove(name string) {
	if _, had := s.Files[name]; had {
		delete(s.Files, name)
		s.changed = true
	}
}

// Use records the packages of a call to a plugin, and reports whether the plugin has kept variables for the session before.
func (s *Session) Use(plugin string, packages []string, holdsVariables bool) (heldBefore bool) {
	if !slices.Equal(s.Packages[plugin], packages) {
		s.Packages[plugin], s.changed = packages, true
	}
	heldBefore = slices.Contains(s.Interpreters, plugin)
	if holdsVariables && !heldBefore {
		s.Interpreters, s.changed = append(s.Interpreters, plugin), true
	}
	return heldBefore
}

// Commit saves all of the call's changes or none. It saves them only if the files stay within the given size.
func (s *Session) Commit(limit core.Size) error {
	path := filepath.Join(s.dir, manifestName)
	if !s.changed {
		// Expiry is measured in days, so calls in quick succession need not each update the time.
		if now := time.Now(); now.Sub(s.lastUsed) > time.Second {
			_ = os.Chtimes(path, now, now)
		}
		return nil
	}
	if len(s.Files) > MaxFiles || s.size() > limit {
		return fmt.Errorf("a session keeps at most %d files and %s: delete some", MaxFiles, limit)
	}
	data, err := json.Marshal(s.manifest)
	if err != nil {
		return err
	}
	const next = "next.json"
	if err := s.writeWhole(next, bytes.NewReader(data), int64(len(data))); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(s.dir, next), path); err != nil {
		return unwritable(s.dir, err)
	}
	s.changed = false
	removeUnusedBlobs(s.dir, s.Files)
	return nil
}
