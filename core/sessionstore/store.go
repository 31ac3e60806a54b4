// Package sessionstore keeps sessions' files on disk, for many processes at once.
//
// A session is a folder with session.json, which lists its files, and a blob for each file's content. A call's changes
// take effect when session.json is replaced, so a crash leaves the session as it was before the call or after.
package sessionstore

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"sandbox/core"
)

const (
	formatVersion = 1
	manifestName  = "session.json"
	lockName      = "lock"
	// maxTotal bounds the sessions of all callers together.
	maxTotal = 10_000
)

// Store is the folder of all sessions.
type Store struct {
	Dir    string
	Limits func() core.SessionLimits
}

// manifest is session.json. The time of the last call is that of the file.
type manifest struct {
	Version int `json:"version"`
	core.SessionID
	// Born differs between a session and a later one of its name.
	Born        string              `json:"born"`
	Environment string              `json:"environment"`
	Packages    map[string][]string `json:"packages"`
	// Interpreters are the plugins that have held variables for the session.
	Interpreters []string        `json:"interpreters"`
	Files        map[string]File `json:"files"`

	lastUsed time.Time
}

// File is one of a session's files.
type File struct {
	// Blob names its content, and differs whenever the file was saved again.
	Blob string    `json:"blob"`
	Size core.Size `json:"size"`
}

func hash(parts ...string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func ownerPrefix(owner core.Caller) string { return hash(owner.Frontend, owner.Name, owner.User) + "-" }

func (s *Store) dirOf(id core.SessionID) string {
	return filepath.Join(s.Dir, ownerPrefix(id.Owner)+hash(id.Name))
}

// read gives fs.ErrNotExist for a session that has expired too.
func (s *Store) read(dir string) (*manifest, error) {
	path := filepath.Join(dir, manifestName)
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(s.Dir, err)
	}
	if time.Since(info.ModTime()) > s.Limits().Expiry {
		return nil, fs.ErrNotExist
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(s.Dir, err)
	}
	m := &manifest{lastUsed: info.ModTime()}
	if err := json.Unmarshal(data, m); err != nil || m.Files == nil || m.Packages == nil {
		return nil, damaged(path)
	}
	if m.Version > formatVersion {
		return nil, core.Errorf(core.ErrUnavailable, "%s is from a later release of sandbox: upgrade, or use another session", path)
	}
	return m, nil
}

func damaged(path string) error {
	return core.Errorf(core.ErrUnavailable, "the session's file %s is damaged: close the session, or use another", path)
}

func (s *Store) describe(m *manifest) core.SessionInfo {
	return core.SessionInfo{
		SessionID: m.SessionID, Environment: m.Environment, Packages: m.Packages, Files: len(m.Files), Bytes: m.size(),
		LastUsed: m.lastUsed, Expires: m.lastUsed.Add(s.Limits().Expiry),
	}
}

func (m *manifest) size() (total core.Size) {
	for _, file := range m.Files {
		total += file.Size
	}
	return total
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

// List is [Store.ListAll] for a caller that can do with an incomplete list.
func (s *Store) List() []core.SessionInfo {
	sessions, _ := s.ListAll()
	return sessions
}

// ListAll describes every session that is not damaged, the last used first. With an error, the list is incomplete.
func (s *Store) ListAll() ([]core.SessionInfo, error) {
	sessions := []core.SessionInfo{}
	entries, failure := os.ReadDir(s.Dir)
	if errors.Is(failure, fs.ErrNotExist) {
		return sessions, nil // there is no folder before the first session
	}
	if failure != nil {
		failure = core.FileError("can't list the sessions", s.Dir, failure)
	}
	for _, entry := range entries {
		if m, err := s.read(filepath.Join(s.Dir, entry.Name())); err == nil {
			sessions = append(sessions, s.describe(m))
		} else if errors.Is(err, core.ErrTransient) {
			failure = err
		}
	}
	slices.SortFunc(sessions, func(a, b core.SessionInfo) int { return b.LastUsed.Compare(a.LastUsed) })
	return sessions, failure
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

// remove ends the session with its first step. The lock file goes last, as a new session may follow at once.
func remove(dir string) error {
	if err := os.Remove(filepath.Join(dir, manifestName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	sweepBlobs(dir, nil)
	_ = os.Remove(filepath.Join(dir, lockName))
	_ = os.Remove(dir)
	return nil
}

// sweepBlobs removes what the listed files don't need.
func sweepBlobs(dir string, files map[string]File) {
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
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		s.removeIfDead(filepath.Join(s.Dir, entry.Name()))
	}
}

func (s *Store) removeIfDead(dir string) (removed bool) {
	if !s.isDead(dir) {
		return false
	}
	lock := flock.New(filepath.Join(dir, lockName))
	defer lock.Close()
	locked, _ := lock.TryLock()
	return locked && isCurrent(lock) && s.isDead(dir) && remove(dir) == nil
}

// makeRoom removes expired sessions, and refuses a new one, whose folder exists already, past the caps.
func (s *Store) makeRoom(id core.SessionID) error {
	limits := s.Limits()
	own, all := 0, 0
	entries, err := os.ReadDir(s.Dir)
	if err != nil {
		return core.FileError("can't count the sessions", s.Dir, err)
	}
	for _, entry := range entries {
		dir := filepath.Join(s.Dir, entry.Name())
		// An expired session does not count while another process is removing it either.
		if s.removeIfDead(dir) || (dir != s.dirOf(id) && s.hasExpired(dir)) {
			continue
		}
		if all++; strings.HasPrefix(entry.Name(), ownerPrefix(id.Owner)) {
			own++
		}
	}
	if own > limits.Max {
		return core.TooManySessions(limits.Max)
	}
	if all > maxTotal {
		return core.Errorf(core.ErrUnavailable, "this machine has the most sessions allowed (%d): close some, or lower sessions.expiry in config.toml", maxTotal)
	}
	return nil
}

func (s *Store) hasExpired(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, manifestName))
	return err == nil && time.Since(info.ModTime()) > s.Limits().Expiry
}

func (s *Store) isDead(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestName))
	return errors.Is(err, fs.ErrNotExist) || s.hasExpired(dir)
}
