package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"syscall"
)

// streamError remembers a stream's first error.
type streamError struct {
	mu  sync.Mutex
	err error
}

// Err gives the first error, with the stream's name and the cause.
func (f *streamError) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

func (f *streamError) record(action string, err error) {
	// The path is the runtime's name for the stream, such as /dev/stdout, and not where it leads.
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		f.err = fmt.Errorf("can't %s: %w", action, err)
	}
}

// CheckedWriter remembers a failed write, so that one check covers all that a command prints.
type CheckedWriter struct {
	streamError
	name   string
	writer io.Writer
}

// NewCheckedWriter wraps a stream. Errors refer to the stream by name.
func NewCheckedWriter(name string, w io.Writer) *CheckedWriter {
	if checked, ok := w.(*CheckedWriter); ok {
		return checked
	}
	return &CheckedWriter{name: name, writer: w}
}

// Write writes nothing after a failure, so that output is never left with a gap in it.
func (w *CheckedWriter) Write(data []byte) (n int, err error) {
	if w.Err() == nil {
		if n, err = w.writer.Write(data); err != nil {
			w.record("write to "+w.name, err)
		}
	}
	return n, w.Err()
}

// checkedStdin remembers a failed read, which the program in the box takes for the end of its input.
type checkedStdin struct {
	streamError
	reader  io.Reader
	started bool
}

func (r *checkedStdin) Read(data []byte) (int, error) {
	n, err := r.reader.Read(data)
	r.started = r.started || n > 0
	// These errors mean that there is no input at all, as under nohup or in a job that has lost its terminal.
	absent := !r.started && (errors.Is(err, syscall.EBADF) || errors.Is(err, syscall.EIO))
	if err != nil && !errors.Is(err, io.EOF) && !absent {
		r.record("read stdin", err)
	}
	return n, err
}
