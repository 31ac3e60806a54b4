// Package changes keeps what runs did to their copy-on-write mounts, shows it as a diff, and applies it to the host's folders.
//
// A series is a change set with its successors, of which only the newest is kept. The store's folder has:
//
//	sets/SERIES/manifest   the newest set; replacing this file commits a change
//	sets/SERIES/HASH       a file's content, by its SHA-256
//	sessions/HASH          the name of a session's series
//	incoming/NAME/         contents that are being collected
//	journals/ID.undo       an apply in progress, renamed to ID.finish once every file is in place
//	lock                   held for every change to sets, sessions and journals
package changes

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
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

	"sandbox/core"
)

const (
	lockRetry   = 5 * time.Millisecond
	tokenLength = 12
)

// Store implements [core.ChangeStore].
type Store struct {
	dir    string
	limits limits
	// checkpoint is called between the writes of an apply or a recovery, which is where tests interrupt them.
	checkpoint func()

	mu sync.Mutex
	// recovered has the sentences that Recover has yet to hand out.
	recovered []string
}

var _ core.ChangeStore = (*Store)(nil)

// New does not touch dir, which is made when it is first needed.
func New(dir string) *Store {
	return &Store{dir: dir, limits: defaultLimits, checkpoint: func() {}}
}

// List leaves out the sets that are damaged or in a newer format.
func (s *Store) List(context.Context) ([]core.ChangeSet, error) {
	names, err := s.names("sets")
	if err != nil {
		return nil, err
	}
	var sets []core.ChangeSet
	for _, series := range names {
		if m, err := s.loadSeries(series); err == nil && m != nil && m.hasChanges() {
			sets = append(sets, m.changeSet())
		}
	}
	slices.SortFunc(sets, func(a, b core.ChangeSet) int { return b.Created.Compare(a.Created) })
	return sets, nil
}

func (s *Store) Get(_ context.Context, id string) (core.ChangeSet, error) {
	m, err := s.load(id)
	if err != nil {
		return core.ChangeSet{}, err
	}
	set := m.changeSet()
	set.MovedFrom = m.movedFrom()
	return set, nil
}

// Discard also takes a set that is damaged.
func (s *Store) Discard(ctx context.Context, id string) error {
	return s.locked(ctx, func() error {
		if _, err := s.load(id); err != nil && !errors.Is(err, errDamaged) {
			return err
		}
		return s.remove(seriesOf(id))
	})
}

// load gives the set with exactly this id.
func (s *Store) load(id string) (*manifest, error) {
	m, err := s.loadSeries(seriesOf(id))
	switch {
	case err != nil:
		return nil, err
	case m == nil || !m.hasChanges():
		return nil, core.Errorf(core.ErrNotFound, "there is no change set %.40q: it may have been applied or discarded, or have expired", id)
	case m.id() != id:
		return nil, core.Errorf(core.ErrNotFound, "the change set %.40q has been replaced by %s: review that one instead", id, m.id())
	}
	return m, nil
}

// loadSession gives nil if the session has stored nothing.
func (s *Store) loadSession(session session) (*manifest, error) {
	if session.Name == "" {
		return nil, nil
	}
	series, err := os.ReadFile(s.sessionFile(session))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, core.FileError("can't read the session's changes", s.dir, err)
	}
	return s.loadSeries(string(series))
}

// session is one life of a session's name.
type session struct {
	core.SessionID
	born string
}

func (s *Store) sessionFile(session session) string {
	owner := session.Owner
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%s", []string{owner.Frontend, owner.Name, owner.User, session.Name}, session.born))
	return s.path("sessions", hex.EncodeToString(sum[:16]))
}

// remove deletes the manifest first, so that a set is never seen without its contents.
func (s *Store) remove(series string) error {
	if err := os.Remove(s.path("sets", series, manifestName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return core.FileError("can't remove the change set", s.dir, err)
	}
	_ = os.RemoveAll(s.path("sets", series)) // What remains goes with the expired sets.
	return nil
}

// locked runs do as the store's only writer, after dealing with any apply that was cut short.
func (s *Store) locked(ctx context.Context, do func() error) error {
	for _, name := range []string{"sets", "sessions", "journals"} {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return core.FileError("can't store changes", s.dir, err)
		}
	}
	lock := flock.New(s.path("lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("wait for other changes to be applied: %w", err)
	}
	defer lock.Close()
	if err := s.recoverAll(); err != nil {
		return err
	}
	return do()
}

func (s *Store) path(names ...string) string {
	return filepath.Join(s.dir, filepath.Join(names...))
}

// names lists one of the store's folders, which need not exist.
func (s *Store) names(folder ...string) (names []string, err error) {
	entries, err := os.ReadDir(s.path(folder...))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, core.FileError("can't read the stored changes", s.dir, err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

func seriesOf(id string) string {
	series, _, _ := strings.Cut(id, "-")
	return series
}

func newToken() string {
	var random [tokenLength / 2]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return hex.EncodeToString(random[:])
}

func isToken(name string) bool {
	return len(name) == tokenLength && strings.Trim(name, "0123456789abcdef") == ""
}
