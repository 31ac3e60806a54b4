// Package sessionstore keeps sessions' files on disk, for many processes at once.
//
// A session is a folder with session.json, which lists its files, folders and links, and a blob for each file's content. A call's changes
// take effect when session.json is replaced, so a crash leaves the session as it was before the call or after.
package sessionstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	lru "github.com/hashicorp/golang-lru/v2"

	"sandbox/core"
)

const (
	manifestName = "session.json"
	lockName     = "lock"
)

// Store is the folder of all sessions.
type Store struct {
	Dir    string
	Limits func() core.SessionLimits

	// appLimit replaces maxPerApp if it is not zero.
	appLimit int
	// apps caches the app of each owner's prefix.
	apps     *lru.Cache[string, core.Caller]
	appsOnce sync.Once
	// manifests caches parsed manifests by their session's folder.
	manifests     *lru.Cache[string, cachedManifest]
	manifestsOnce sync.Once
}

func hash(parts ...string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func ownerPrefix(owner core.Caller) string { return hash(owner.Frontend, owner.Name, owner.User) + "-" }

func (s *Store) dirOf(id core.SessionID) string {
	return filepath.Join(s.Dir, ownerPrefix(id.Owner)+hash(id.Name))
}

func damaged(path string) error {
	return core.Errorf(core.ErrUnavailable, "the session's file %s is damaged: close the session, or use another", path)
}

func (s *Store) describe(m *manifest) core.SessionInfo {
	return core.SessionInfo{
		SessionID: m.SessionID, Environment: m.Environment, Packages: m.Packages, Box: m.Box, Files: m.regularFiles, Bytes: m.bytes,
		LastUsed: m.lastUsed, Expires: m.lastUsed.Add(s.Limits().Expiry),
	}
}

// Find describes a session.
func (s *Store) Find(id core.SessionID) (core.SessionInfo, error) {
	m, err := s.read(s.dirOf(id))
	if errors.Is(err, fs.ErrNotExist) {
		return core.SessionInfo{}, core.NoSession(id.Name)
	}
	if err != nil {
		return core.SessionInfo{}, err
	}
	return s.describe(m), nil
}

// List is [Store.ListAll] for a caller that accepts an incomplete list.
func (s *Store) List() []core.SessionInfo {
	sessions, _ := s.ListAll()
	return sessions
}

// ListAll describes every session that is not damaged, the last used first. With an error, the list is incomplete.
func (s *Store) ListAll() ([]core.SessionInfo, error) { return s.list("") }

// ListOf is [Store.ListAll] for one owner. It does not read the sessions of others.
func (s *Store) ListOf(owner core.Caller) ([]core.SessionInfo, error) {
	return s.list(ownerPrefix(owner))
}

func (s *Store) list(prefix string) ([]core.SessionInfo, error) {
	sessions := []core.SessionInfo{}
	names, failure := s.folders()
	if errors.Is(failure, fs.ErrNotExist) {
		return sessions, nil // there is no folder before the first session
	}
	if failure != nil {
		failure = core.FileError("can't list the sessions", s.Dir, failure)
	}
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if m, err := s.read(filepath.Join(s.Dir, name)); err == nil {
			sessions = append(sessions, s.describe(m))
		} else if errors.Is(err, core.ErrTransient) {
			failure = err
		}
	}
	slices.SortFunc(sessions, func(a, b core.SessionInfo) int { return b.LastUsed.Compare(a.LastUsed) })
	return sessions, failure
}

// Damaged says what is wrong with each session that the lists leave out because it can't be read.
func (s *Store) Damaged() (faults []error) {
	names, _ := s.folders() // the lists report this failure
	for _, name := range names {
		dir := filepath.Join(s.Dir, name)
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			continue
		}
		if _, err := s.read(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, fmt.Errorf("%w. If you don't know its name, delete %s or let it expire", err, dir))
		}
	}
	return faults
}

// folders lists the names of the sessions' folders. It does not sort them, which would take most of its time.
func (s *Store) folders() ([]string, error) {
	dir, err := os.Open(s.Dir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}

// Delete waits for the session's current call, and removes it, damaged or not.
func (s *Store) Delete(ctx context.Context, id core.SessionID) error {
	dir := s.dirOf(id)
	if _, err := s.read(dir); errors.Is(err, fs.ErrNotExist) {
		return core.NoSession(id.Name)
	}
	lock, err := lockDir(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	return remove(dir)
}

// remove deletes the manifest first, which ends the session. The lock file goes last, as a new session may follow at once.
func remove(dir string) error {
	if err := os.Remove(filepath.Join(dir, manifestName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	removeUnusedBlobs(dir, nil)
	_ = os.Remove(filepath.Join(dir, lockName))
	_ = os.Remove(dir)
	return nil
}

// removeUnusedBlobs removes the blobs that none of the listed files uses.
func removeUnusedBlobs(dir string, files map[string]File) {
	needed := map[string]bool{manifestName: true, lockName: true}
	for _, file := range files {
		needed[file.Blob] = true
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !needed[entry.Name()] {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// lockDir locks a session's folder, which it makes if need be.
func lockDir(ctx context.Context, dir string) (*flock.Flock, error) {
	for {
		lock := flock.New(filepath.Join(dir, lockName))
		_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
		if errors.Is(err, fs.ErrNotExist) {
			if err = os.MkdirAll(dir, 0o700); err == nil {
				continue
			}
		}
		if err != nil {
			return nil, unwritable(dir, err)
		}
		if isCurrent(lock) {
			return lock, nil
		}
		_ = lock.Close()
	}
}

// isCurrent is false for the lock of a session that was removed meanwhile.
func isCurrent(lock *flock.Flock) bool {
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

func unwritable(dir string, err error) error {
	return core.FileError("can't save the session", filepath.Dir(dir), err)
}

func unreadable(dir string, err error) error {
	return core.FileError("can't read the session", dir, err)
}

// RemoveExpired deletes the sessions that have expired and are in no call. What it can't delete is left for the next time.
func (s *Store) RemoveExpired() {
	names, _ := s.folders()
	for _, name := range names {
		s.removeIfStale(filepath.Join(s.Dir, name))
	}
}

func (s *Store) removeIfStale(dir string) (removed bool) {
	if !s.isStale(dir) {
		return false
	}
	lock := flock.New(filepath.Join(dir, lockName))
	defer lock.Close()
	locked, _ := lock.TryLock()
	return locked && isCurrent(lock) && s.isStale(dir) && remove(dir) == nil
}

func (s *Store) hasExpired(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, manifestName))
	return err == nil && time.Since(info.ModTime()) > s.Limits().Expiry
}

// isStale reports whether a folder's session has expired or was never saved.
func (s *Store) isStale(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, manifestName))
	return errors.Is(err, fs.ErrNotExist) || err == nil && time.Since(info.ModTime()) > s.Limits().Expiry
}
