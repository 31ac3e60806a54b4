// Package auditlog keeps the audit log: files with one JSON record a line, each naming the hash of the one before.
package auditlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"sandbox/core"
	"sandbox/core/internal/userfile"
)

// The log takes about a gibibyte at most, unless told otherwise.
const (
	defaultMaxSize = 64 * core.MiB
	defaultKeep    = 16
)

// Options say how a [Log] is written.
type Options struct {
	// Sync flushes each record to the disk, so that it outlasts a power cut as well as a crash.
	Sync bool
	// MaxSize is the size at which the log rotates, and Keep the number of rotated files kept. Zero means the default.
	MaxSize core.Size
	Keep    int
}

// Log implements [core.Audit]. Any number of goroutines and processes may append to one path.
//
// It keeps nothing of the file between records, so a log that is deleted, cut or replaced is continued as it is found.
type Log struct {
	path     string
	options  func() Options
	lockWait time.Duration
	// mu queues this process's goroutines, so that only one of them polls the lock file.
	mu sync.Mutex
}

// New does no I/O: the file and its folder are made when a record needs them.
func New(path string, o Options) *Log { return NewLive(path, func() Options { return o }) }

// NewLive is [New] with options that are asked for at each record, so that a server doesn't drop files by an old rule.
func NewLive(path string, options func() Options) *Log {
	return &Log{path: path, options: options, lockWait: defaultLockWait}
}

// Append implements [core.Audit].
func (l *Log) Append(record core.Record) error {
	if err := l.appendLocked(&record); err != nil {
		return fmt.Errorf("can't write the audit log %s (%w): %s", l.path, err, fixHint(err))
	}
	return nil
}

func (l *Log) appendLocked(record *core.Record) (err error) {
	deadline := time.Now().Add(l.lockWait)
	l.mu.Lock()
	defer l.mu.Unlock()
	lock, err := acquire(l.path+".lock", deadline)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	options := l.options()
	if info, err := os.Stat(l.path); err == nil && info.Mode().IsRegular() && info.Size() >= int64(cmp.Or(options.MaxSize, defaultMaxSize)) {
		l.rotate(cmp.Or(options.Keep, defaultKeep))
	}
	file, err := os.OpenFile(l.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := l.extend(file, record, options.Sync); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}

// extend chains a record to the end of the file. The caller holds the lock.
func (l *Log) extend(file *os.File, record *core.Record, flush bool) error {
	live, err := newSegment(file, 0)
	if err != nil {
		return err
	}
	entry := Entry{Record: *record}
	entry.Timestamp = time.Now().UTC()
	if err := l.link(&entry, live); err != nil {
		return err
	}
	line, err := entry.Line()
	if err != nil {
		return err
	}
	if !live.endsInLineFeed() {
		// What a crash left is evidence: it stays, on a line of its own.
		line = append([]byte{'\n'}, line...)
	}
	if _, err = file.Write(line); err == nil && flush {
		err = file.Sync()
		if live.size == 0 {
			syncFolder(filepath.Dir(l.path))
		}
	}
	if err != nil {
		// By path, as Windows can't cut a file through an appending handle. Should this fail, the line counts as torn.
		_ = os.Truncate(l.path, live.size)
	}
	return err
}

// link ties an entry to the last whole record and to all that follows it. A torn line may have lost its own link, so
// naming that line alone would leave the records before it free to change.
func (l *Log) link(entry *Entry, live segment) error {
	var torn [][]byte
	entry.Prev = ""
	look := func(line []byte, _ position) bool {
		if isRecord(line) {
			entry.Prev = hashLines(line)
			return false
		}
		torn = append(torn, bytes.Clone(line))
		return true
	}
	err := segments{live}.backward(look)
	if err == nil && entry.Prev == "" {
		var older segments
		older, _, err = l.openRotated(0)
		defer older.close()
		entry.Rotated = len(older) > 0
		err = errors.Join(err, older.backward(look))
	}
	slices.Reverse(torn)
	entry.Torn = hashLines(torn...)
	return err
}

// syncFolder makes a new file's name last, on the systems that can be asked to.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

func fixHint(err error) string {
	switch {
	case errors.Is(err, userfile.ErrBrokenLink):
		return "restore what the link points to, or remove the link"
	case errors.Is(err, errBusy):
		return "resume or end the process that holds it, then try again"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "free some space on that disk"
	case errors.Is(err, syscall.EFBIG):
		return "move the log aside, or raise the limit on file size"
	case errors.Is(err, errNotRegular), errors.Is(err, syscall.EISDIR):
		return "move it aside"
	case errors.Is(err, fs.ErrPermission):
		return "give your user write access to the log and its folder, or set SANDBOX_HOME to a folder of your own"
	}
	return "set SANDBOX_HOME to a folder that you can write to"
}
