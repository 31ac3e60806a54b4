package opa

import (
	"cmp"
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
	"sandbox/core/internal/userfile"
)

// Folder is a user's policies. It is safe for concurrent use.
//
// The files are read for every decision and compiled when their bytes change: modification times are too coarse to rely
// on. A missing folder counts as an empty one.
type Folder struct {
	path string
	last atomic.Pointer[snapshot]

	mu     sync.Mutex
	reader *userfile.Reader
}

// sources are the texts of Rego files, by path.
type sources map[string]string

type snapshot struct {
	sources sources
	rules   func() (userRules, error)
}

// NewFolder does no I/O.
func NewFolder(path string) *Folder { return &Folder{path: path, reader: &userfile.Reader{}} }

// Check compiles the policies and lists their files, except for tests.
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
	for {
		last := f.last.Load()
		if last != nil && maps.Equal(last.sources, files) {
			return last.rules()
		}
		f.last.CompareAndSwap(last, &snapshot{files, sync.OnceValues(func() (userRules, error) { return compileUserRules(files) })})
	}
}

func (f *Folder) read() (sources, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	texts, cut, err := f.reader.Read(func(scan *userfile.Scan) error {
		if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
			return userfile.CheckLinks(f.path)
		}
		return addFolder(scan, f.path)
	})
	if err != nil {
		return nil, fmt.Errorf("can't read the policies (%w): make that path readable, or remove it", err)
	}
	files := sources{}
	for path, text := range texts {
		// An editor makes the file before its first line is typed.
		if clean := string(core.CleanText([]byte(cmp.Or(cut[path], text)))); !isBlank(clean) {
			files[path] = clean
		}
	}
	return files, nil
}

// addFolder follows links, since people keep their policies with their other dot-files.
func addFolder(scan *userfile.Scan, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	scan.NoteTime(folder)
	for _, entry := range entries {
		// Editors' lock files and macOS's resource forks end in .rego too.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := addEntry(scan, filepath.Join(folder, entry.Name()), entry.Type()); err != nil {
			return err
		}
	}
	return nil
}

func addEntry(scan *userfile.Scan, path string, kind fs.FileMode) error {
	if kind&fs.ModeSymlink != 0 {
		target, err := os.Stat(path)
		if err != nil {
			return cmp.Or(userfile.CheckLinks(path), err)
		}
		kind = target.Mode()
	}
	// A backup may be all that there is of a file that is being saved.
	original := strings.TrimSuffix(path, userfile.BackupSuffix)
	switch {
	case kind.IsDir():
		return addFolder(scan, path)
	case !strings.EqualFold(filepath.Ext(original), ".rego"):
		return nil
	case !kind.IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	}
	return scan.AddOptional(original)
}

func isBlank(text string) bool {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			return false
		}
	}
	return true
}

func (s sources) paths() []string { return slices.Sorted(maps.Keys(s)) }

func isTestFile(path string) bool { return strings.HasSuffix(strings.ToLower(path), "_test.rego") }
