// Package store keeps approvals, artifacts, submissions and tokens in one SQLite database, which many processes share.
package store

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"sandbox/core"
	"sandbox/core/turns"
)

// migrations run in order of name, each once. PRAGMA user_version counts those that have. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

const (
	// maxPages bounds the database at 4 GiB.
	maxPages = 1 << 20
	// Of the connections, one writes and at most maxBulkyReaders read artifacts and submissions. The rest are for tokens and approvals.
	maxConnections, maxBulkyReaders = 6, 3
)

// Store opens its database at first use, so a command that needs none pays nothing.
type Store struct {
	path     string
	waiters  presence
	revision revisionCache

	// writer queues this process's writes. In SQLite's own queue, each would occupy a connection while it waits.
	writer, bulkyReaders *semaphore.Weighted
	artifactWriters      *turns.Queues[core.Caller]

	mu sync.Mutex
	db *sql.DB
	// file is the one that db has open, which may have been moved or deleted since.
	file fs.FileInfo
}

// New takes the database's path.
func New(path string) *Store {
	return &Store{
		path: path, waiters: presence{dir: path + ".waiters"},
		writer: semaphore.NewWeighted(1), bulkyReaders: semaphore.NewWeighted(maxBulkyReaders), artifactWriters: new(turns.Queues[core.Caller]),
	}
}

// Close may come before any use.
func (s *Store) Close() error {
	s.waiters.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

// open tries again after a failure, as the user may have fixed its cause. It follows the path to a new file, because
// other processes do, and a token that they revoke there must not stay valid here.
func (s *Store) open(ctx context.Context) (*sql.DB, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil {
		now, err := os.Stat(s.path)
		if err == nil && os.SameFile(now, s.file) {
			return s.db, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		_ = s.db.Close()
		s.db = nil
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	// Turning the write-ahead log on does not wait for others as a transaction does.
	lock := flock.New(s.path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	file, err := s.create()
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/"), RawQuery: url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(10000)", "journal_mode(wal)", "synchronous(full)", fmt.Sprintf("max_page_count(%d)", maxPages)},
	}.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	if err := transact(ctx, db, s.migrate); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.db, s.file = db, file
	return db, nil
}

// create makes the database's file if there is none, as SQLite would make it readable by all.
func (s *Store) create() (fs.FileInfo, error) {
	if file, err := os.Stat(s.path); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	// These belong to a database that was moved away, which a running server may still have open.
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := os.Remove(s.path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := os.WriteFile(s.path, nil, 0o600); err != nil {
		return nil, err
	}
	return os.Stat(s.path)
}

func (s *Store) migrate(tx *sql.Tx) error {
	var version int
	if err := tx.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	names, _ := fs.Glob(migrations, "migrations/*.sql") // the pattern is well formed
	if version < 0 || version > len(names) {
		return core.Errorf(core.ErrUnavailable, "%s is from a later release of sandbox: upgrade sandbox", s.path)
	}
	for i, name := range names[version:] {
		script, err := migrations.ReadFile(name)
		if err == nil {
			_, err = tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", script, version+i+1))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func transact(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// read and write give every failure of the database a cause, and a fix where that is known.
func (s *Store) read(ctx context.Context, do func(*sql.DB) error) error {
	db, err := s.open(ctx)
	if err == nil {
		err = do(db)
	}
	return s.withHint(err)
}

// readBulky leaves connections free for token checks and writes, however many callers read artifacts and submissions.
func (s *Store) readBulky(ctx context.Context, do func(*sql.DB) error) error {
	if err := s.bulkyReaders.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.bulkyReaders.Release(1)
	return s.read(ctx, do)
}

func (s *Store) write(ctx context.Context, do func(*sql.Tx) error) error {
	if err := s.writer.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.writer.Release(1)
	return s.read(ctx, func(db *sql.DB) error {
		err := transact(ctx, db, do)
		if err == nil {
			// The checkpoint makes the file complete without its log, in case someone moves it. It waits for all readers,
			// so every read must be short. If it fails, the log still has the change.
			_, _ = db.ExecContext(context.WithoutCancel(ctx), "PRAGMA wal_checkpoint(TRUNCATE)")
		}
		return err
	})
}

func (s *Store) withHint(err error) error {
	if errors.Is(err, core.ErrUnavailable) {
		return err // it has its own cause, such as an audit log that could not be written
	}
	what := "can't use the database " + s.path
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return core.FileError(what, filepath.Dir(s.path), err)
	}
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	fix := ""
	switch failure.Code() & 0xff {
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		fix = ": stop sandbox and restore it from a backup, or move it aside to start without artifacts, tokens and approvals"
	case codes.SQLITE_FULL:
		fix = ": free some disk space, or delete artifacts"
	case codes.SQLITE_BUSY:
		fix = ": another program has locked it, so try again"
	case codes.SQLITE_READONLY, codes.SQLITE_PERM:
		fix = ": make it and its folder writable"
	case codes.SQLITE_CANTOPEN, codes.SQLITE_IOERR:
		// SQLite does not pass the system's error on, but a write beside the database meets the same one.
		probe := s.path + ".probe"
		defer os.Remove(probe)
		if cause := os.WriteFile(probe, []byte{0}, 0o600); cause != nil {
			return core.FileError(what, filepath.Dir(s.path), cause)
		}
	}
	return core.Errorf(core.ErrUnavailable, "%s (%w)%s", what, err, fix)
}

// scanner is a row of either kind.
type scanner interface{ Scan(into ...any) error }

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func queryAll[T any](ctx context.Context, db querier, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

// changed reports whether a statement touched a row.
func changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

func toJSON(value any) string {
	data, _ := json.Marshal(value) // core's types always encode
	return string(data)
}

func ownerKey(owner core.Caller) string {
	return toJSON([]string{owner.Frontend, owner.Name, owner.User})
}
