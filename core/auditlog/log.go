// Package auditlog keeps the audit log: a file with one JSON record a line, each naming the hash of the line before.
package auditlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"sandbox/core"
)

// Options say how a [Log] is written.
type Options struct {
	// Sync flushes each record to the disk, so that it outlasts a power cut as well as a crash.
	Sync bool
}

// Log implements [core.Audit]. Any number of goroutines and processes may append to one path.
//
// It keeps nothing of the file between records, so a log that is deleted, cut or replaced is carried on as it is found.
type Log struct {
	path     string
	options  Options
	lockWait time.Duration
	// turn queues this process's goroutines, so that only one of them polls the lock file.
	turn sync.Mutex
}

// New does no I/O: the file and its folder are made when a record needs them.
func New(path string, o Options) *Log {
	return &Log{path: path, options: o, lockWait: defaultLockWait}
}

// Append implements [core.Audit].
func (l *Log) Append(record core.Record) error {
	if err := l.appendInTurn(&record); err != nil {
		return fmt.Errorf("can't write the audit log %s (%w): %s", l.path, err, remedy(err))
	}
	return nil
}

func (l *Log) appendInTurn(record *core.Record) (err error) {
	deadline := time.Now().Add(l.lockWait)
	l.turn.Lock()
	defer l.turn.Unlock()
	lock, err := acquire(l.path+".lock", deadline)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	file, err := os.OpenFile(l.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := l.extend(file, record); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}

var errNotRegular = errors.New("it is not a regular file")

// extend chains a record to the end of the file. The caller holds the lock.
func (l *Log) extend(file *os.File, record *core.Record) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errNotRegular
	}
	last, err := readTail(file, info.Size())
	if err != nil {
		return err
	}
	record.Timestamp, record.Prev = time.Now().UTC(), last.hash
	line, err := encode(record)
	if err != nil {
		return err
	}
	if last.torn {
		// What a crash left is evidence: it stays in the chain, on a line of its own.
		line = append([]byte{'\n'}, line...)
	}
	if _, err = file.Write(line); err == nil && l.options.Sync {
		err = file.Sync()
	}
	if err != nil {
		// By path, as Windows can't cut a file through an appending handle. Should this fail, the line counts as torn.
		_ = os.Truncate(l.path, info.Size())
	}
	return err
}

func remedy(err error) string {
	switch {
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
