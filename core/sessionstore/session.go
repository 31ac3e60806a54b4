package sessionstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"sandbox/core"
)

const (
	// MaxEntries bounds the files, folders and links of one session.
	MaxEntries = 50_000
	// MaxFiles was the bound while sessions kept only regular files. Use [MaxEntries].
	MaxFiles = 10_000
	// maxManifestSize bounds the paths of a session, which the host keeps in memory.
	maxManifestSize = 16 * core.MiB
)

// Session is a session that is locked for one call. Changes take effect once they are committed.
type Session struct {
	*manifest
	store *Store
	dir   string
	lock  *flock.Flock
	// changed is set if there is something to commit, and edited if Files is this call's own copy.
	changed, edited bool
	*pending
}

// pending has the blobs that a commit must flush to the disk first.
type pending struct{ unsynced []string }

// Open locks a session for a call, waiting if another call has it, and creates it if there is none.
func (s *Store) Open(ctx context.Context, id core.SessionID, environment string) (*Session, error) {
	session, err := s.OpenFolder(ctx, id, true)
	if err != nil {
		return nil, err
	}
	if session.AwaitsFirstCall {
		session.Environment, session.AwaitsFirstCall, session.changed = environment, false, true
	}
	if session.Environment != environment {
		session.Close()
		return nil, core.Errorf(core.ErrBadRequest, "the session %q began with the environment %q, not %q: keep to that one, or use another session",
			id.Name, session.Environment, environment)
	}
	return session, nil
}

// OpenFolder locks a session to use its files without running code.
func (s *Store) OpenFolder(ctx context.Context, id core.SessionID, create bool) (_ *Session, err error) {
	session := &Session{store: s, dir: s.dirOf(id), pending: &pending{}}
	if !create {
		if _, err := s.Find(id); err != nil {
			return nil, err
		}
	}
	if session.lock, err = lockDir(ctx, session.dir); err != nil {
		return nil, err
	}
	session.manifest, err = s.read(session.dir)
	if errors.Is(err, fs.ErrNotExist) {
		session.changed = true
		session.manifest = &manifest{SessionID: id, Born: rand.Text(), AwaitsFirstCall: true, Packages: map[string][]string{}, Files: map[string]File{}}
		if err = core.NoSession(id.Name); create {
			err = s.checkQuotas(id)
		}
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

// SetBox records how a call shaped the session's box.
func (s *Session) SetBox(box core.SessionBox) {
	if len(box.Mounts) == 0 {
		box.Mounts = nil
	}
	if !reflect.DeepEqual(s.Box, box) {
		s.Box, s.changed = box, true
	}
}

// SetUnstoredEdits records whether a new box would lack files that the session's edit mounts have now.
func (s *Session) SetUnstoredEdits(has bool) {
	s.UnstoredEdits, s.changed = has, s.changed || s.UnstoredEdits != has
}

// Commit saves all of the call's changes or none. If the files have grown, it saves them only within the given size.
func (s *Session) Commit(limit core.Size) error {
	path := filepath.Join(s.dir, manifestName)
	if !s.changed && s.Version == formatVersion {
		// Expiry is measured in days, so calls in quick succession need not each update the time.
		if now := time.Now(); now.Sub(s.lastUsed) > time.Second {
			_ = os.Chtimes(path, now, now)
		}
		return nil
	}
	s.edit()
	if err := s.addMissingFolders(time.Now()); err != nil {
		return err
	}
	next := s.copy()
	next.Version, next.Revision = formatVersion, rand.Text()
	next.count()
	data, err := next.encode()
	if err != nil {
		return err
	}
	if len(next.Files) > MaxEntries || next.bytes > max(limit, s.bytes) || core.Size(len(data)) > maxManifestSize {
		return core.Errorf(core.ErrBadRequest, "a session keeps at most %s in %d files, folders and links, with %s for their names: delete some",
			limit, MaxEntries, maxManifestSize)
	}
	temporary := filepath.Join(s.dir, "next.json")
	if err = os.WriteFile(temporary, data, 0o600); err == nil {
		err = syncAll(append(s.unsynced, temporary))
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return unwritable(s.dir, err)
	}
	s.manifest, s.changed, s.edited, s.unsynced = next, false, false, nil
	s.store.cache(s.dir, data, next)
	removeUnusedBlobs(s.dir, s.Files)
	return nil
}

// syncAll flushes several files at a time, which lets the file system share one journal commit among them.
func syncAll(names []string) error {
	errs := make([]error, min(len(names), 8))
	var syncing sync.WaitGroup
	for first := range errs {
		syncing.Go(func() {
			for i := first; i < len(names) && errs[first] == nil; i += len(errs) {
				file, err := os.OpenFile(names[i], os.O_WRONLY, 0)
				if err == nil {
					err = errors.Join(file.Sync(), file.Close())
				}
				errs[first] = err
			}
		})
	}
	syncing.Wait()
	return cmp.Or(errs...)
}
