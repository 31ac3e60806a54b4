package opa

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sandbox/core"
)

// Folder is a user's policies. It is safe for concurrent use.
//
// The files are read for every decision and compiled when their bytes change: modification times are too coarse to go
// by. A missing folder counts as an empty one.
type Folder struct {
	path string
	last atomic.Pointer[snapshot]
}

// sources are the texts of Rego files, by path.
type sources map[string]string

type snapshot struct {
	sources sources
	rules   func() (userRules, error)
}

// NewFolder does no I/O.
func NewFolder(path string) *Folder { return &Folder{path: path} }

// Check compiles the policies and lists their files, tests aside.
func (f *Folder) Check() ([]string, error) {
	if _, err := f.load(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(f.last.Load().sources.paths(), isTestFile), nil
}

func (f *Folder) load() (userRules, error) {
	files, err := f.read()
	if err != nil {
		return nil, err
	}
	last := f.last.Load()
	if last == nil || !maps.Equal(last.sources, files) {
		last = &snapshot{files, sync.OnceValues(func() (userRules, error) { return compileUserRules(files) })}
		f.last.Store(last)
	}
	return last.rules()
}

func (f *Folder) read() (sources, error) {
	files := sources{}
	// A link to nowhere is not a missing folder: rules were meant to be there.
	if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
		return files, nil
	}
	if err := files.addFolder(f.path); err != nil {
		return nil, fmt.Errorf("can't read the policies (%w): make that path readable, or remove it", err)
	}
	return files, nil
}

// addFolder follows links, since people keep their policies with their other dot-files.
func (s sources) addFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// Editors' lock files and macOS's resource forks end in .rego too.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := s.add(filepath.Join(folder, entry.Name()), entry.Type()); err != nil {
			return err
		}
	}
	return nil
}

func (s sources) add(path string, kind fs.FileMode) error {
	if kind&fs.ModeSymlink != 0 {
		target, err := os.Stat(path)
		if err != nil {
			return err
		}
		kind = target.Mode()
	}
	switch {
	case kind.IsDir():
		return s.addFolder(path)
	case !strings.EqualFold(filepath.Ext(path), ".rego"):
		return nil
	case !kind.IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	}
	text, err := os.ReadFile(path)
	// An editor makes the file before its first line is typed.
	if clean := string(core.CleanText(text)); !isBlank(clean) {
		s[path] = clean
	}
	return err
}

func isBlank(text string) bool {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			return false
		}
	}
	return true
}

func (s sources) paths() []string { return slices.Sorted(maps.Keys(s)) }

func isTestFile(path string) bool { return strings.HasSuffix(strings.ToLower(path), "_test.rego") }
