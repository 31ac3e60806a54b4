// Package savedfiles keeps the files of recent runs on the host, in a folder for each run. Many processes can share it.
package savedfiles

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/internal/prune"
)

// Limits apply to the files of all runs together. The oldest runs are removed first.
type Limits struct {
	Size   core.Size
	Runs   int
	Expiry time.Duration
}

// DefaultLimits have room for many times what one run can return.
func DefaultLimits() Limits {
	return Limits{Size: 512 * core.MiB, Runs: 500, Expiry: 7 * 24 * time.Hour}
}

// partialSuffix ends the name of a folder that is being written.
const partialSuffix = ".part"

// Store is safe for concurrent use.
type Store struct {
	Dir    string
	Limits Limits

	mu sync.Mutex
	// sizes caches the size of each complete folder, so that a save need not walk all of them.
	sizes map[string]core.Size
}

// Save writes all of a run's files or none, and returns their folder. Only the user can read them, and nobody can run them.
func (s *Store) Save(id string, files []core.File) (string, error) {
	dir := filepath.Join(s.Dir, id)
	err := write(dir+partialSuffix, files)
	if err == nil && prune.Size(dir+partialSuffix) > s.Limits.Size {
		err = fmt.Errorf("they take more than the %s that is kept", s.Limits.Size)
	}
	if err == nil {
		err = os.Rename(dir+partialSuffix, dir)
	}
	if err != nil {
		_ = os.RemoveAll(dir + partialSuffix)
		return "", err
	}
	s.sweep(id)
	return dir, nil
}

func write(dir string, files []core.File) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if err := writeFile(root, file); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(root *os.Root, file core.File) error {
	data, err := file.Bytes()
	if err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(file.Path), 0o700); err != nil {
		return err
	}
	// On a case-insensitive file system, one file must not silently replace another.
	saved, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = saved.Write(data)
	return errors.Join(err, saved.Close())
}

// Sweep removes the runs that exceed the limits. Every Save does so too.
func (s *Store) Sweep() { s.sweep("") }

func (s *Store) sweep(justSaved string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.sizes
	s.sizes = map[string]core.Size{}
	prune.Policy{
		MaxSize: s.Limits.Size, MaxEntries: s.Limits.Runs, MaxAge: s.Limits.Expiry, OnlyDirs: true, PartialSuffix: partialSuffix,
		Protect: func(name string, age time.Duration) bool {
			// Another call may still be writing a recent partial folder.
			return name == justSaved || (strings.HasSuffix(name, partialSuffix) && age < time.Hour)
		},
		Measure: func(dir string) core.Size {
			size, ok := known[dir]
			if !ok {
				size = prune.Size(dir)
			}
			if !strings.HasSuffix(dir, partialSuffix) {
				s.sizes[dir] = size
			}
			return size
		},
	}.Apply(s.Dir)
}
