// Package savedfiles keeps the files of recent runs on the host, in a folder for each run. Many processes can share it.
package savedfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sandbox/core"
)

// Limits bound all runs' files together. The oldest runs go first.
type Limits struct {
	Size   core.Size
	Runs   int
	Expiry time.Duration
}

// DefaultLimits hold many times what one run can return.
func DefaultLimits() Limits {
	return Limits{Size: 512 * core.MiB, Runs: 500, Expiry: 7 * 24 * time.Hour}
}

const (
	// unfinished ends the name of a folder that is being written.
	unfinished = ".part"
	// entrySize is charged for each file and folder, so that empty ones count too.
	entrySize = 4 * core.KiB
)

// Store is safe for concurrent use.
type Store struct {
	Dir    string
	Limits Limits

	mu sync.Mutex
	// known spares each save a walk through every folder.
	known map[string]run
}

type run struct {
	name  string
	size  core.Size
	saved time.Time
}

// Save writes all of a run's files or none, and gives their folder. Only the user can read them, and nobody can run them.
func (s *Store) Save(id string, files []core.File) (string, error) {
	dir := filepath.Join(s.Dir, id)
	err := write(dir+unfinished, files)
	if err == nil && sizeOf(dir+unfinished) > s.Limits.Size {
		err = fmt.Errorf("they take more than the %s that is kept", s.Limits.Size)
	}
	if err == nil {
		err = os.Rename(dir+unfinished, dir)
	}
	if err != nil {
		_ = os.RemoveAll(dir + unfinished)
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
	// Where names ignore letter case, one file must not replace another in silence.
	saved, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = saved.Write(data)
	return errors.Join(err, saved.Close())
}

// Sweep removes what is past the limits. Every Save does so too.
func (s *Store) Sweep() { s.sweep("") }

func (s *Store) sweep(justSaved string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := s.list()
	slices.SortFunc(runs, func(a, b run) int { return b.saved.Compare(a.saved) })
	s.known = map[string]run{}
	var total core.Size
	for i, r := range runs {
		total += r.size
		age, finished := time.Since(r.saved), !strings.HasSuffix(r.name, unfinished)
		switch {
		case !finished && age < time.Hour:
			// Another call is writing it.
		case r.name == justSaved || (finished && age <= s.Limits.Expiry && total <= s.Limits.Size && i < s.Limits.Runs):
			s.known[r.name] = r
		default:
			_ = os.RemoveAll(filepath.Join(s.Dir, r.name)) // the next sweep tries again
		}
	}
}

func (s *Store) list() (runs []run) {
	entries, _ := os.ReadDir(s.Dir) // there is no folder before the first save
	for _, entry := range entries {
		if r, ok := s.known[entry.Name()]; ok {
			runs = append(runs, r)
		} else if info, err := entry.Info(); err == nil && info.IsDir() {
			runs = append(runs, run{entry.Name(), sizeOf(filepath.Join(s.Dir, entry.Name())), info.ModTime()})
		}
	}
	return runs
}

func sizeOf(dir string) (size core.Size) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, walkErr error) error {
		if walkErr != nil {
			return walkErr
		}
		if info, err := entry.Info(); err == nil {
			size += max(entrySize, core.Size(info.Size()))
		}
		return nil
	})
	return size
}
