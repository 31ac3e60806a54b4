package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"sandbox/core"
)

// liveFile is a small file that is read on every use and parsed when its bytes change. Modification times are too
// coarse to go by. A missing file counts as an empty one.
type liveFile[T any] struct {
	path  string
	parse func(path string, text []byte) (T, error)
	last  atomic.Pointer[parsedFile[T]]
}

type parsedFile[T any] struct {
	data  []byte
	value T
	err   error
}

func (f *liveFile[T]) load() (T, error) {
	data, err := os.ReadFile(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		var none T
		return none, fmt.Errorf("can't read settings (%w): make that path a file that you can read, or remove it", err)
	}
	parsed := f.last.Load()
	if parsed == nil || !bytes.Equal(parsed.data, data) {
		parsed = &parsedFile[T]{data: data}
		parsed.value, parsed.err = f.parse(f.path, core.CleanText(data))
		f.last.Store(parsed)
	}
	return parsed.value, parsed.err
}

// errorAt says where in a file a problem is.
func errorAt(path string, line int, problem error) error {
	return fmt.Errorf("%s, line %d: %s", path, line, core.Printable(problem.Error()))
}
