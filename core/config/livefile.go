package config

import (
	"fmt"
	"sync"

	"sandbox/core"
	"sandbox/core/internal/userfile"
)

// liveFile is a small file that is read on every use and parsed when its bytes change. Modification times are too
// coarse to go by. A missing file counts as an empty one.
type liveFile[T any] struct {
	path  string
	parse func(path string, text []byte) (T, error)

	mu     sync.Mutex
	reader userfile.Reader
	last   *parsedFile[T]
	lastOK *T // from the latest text that was whole and valid
}

type parsedFile[T any] struct {
	text  string
	value T
	err   error
}

// load returns the file's current content and its last complete content. They differ only while the file may be half
// saved.
func (f *liveFile[T]) load() (now, before *T, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	files, cut, err := f.reader.Read(func(scan *userfile.Scan) error { return scan.AddOptional(f.path) })
	if err != nil {
		return nil, nil, fmt.Errorf("can't read settings (%w): make that path a file that you can read, or remove it", err)
	}
	if text := files[f.path]; f.last == nil || f.last.text != text {
		f.last = &parsedFile[T]{text: text}
		f.last.value, f.last.err = f.parse(f.path, core.CleanText([]byte(text)))
	}
	if f.last.err != nil {
		return nil, nil, f.last.err
	}
	if len(cut) == 0 || f.lastOK == nil {
		f.lastOK = &f.last.value
	}
	return &f.last.value, f.lastOK, nil
}

// errorAt says where in a file a problem is.
func errorAt(path string, line int, problem error) error {
	return fmt.Errorf("%s, line %d: %s", path, line, core.Printable(problem.Error()))
}
