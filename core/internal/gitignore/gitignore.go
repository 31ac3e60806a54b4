// Package gitignore says which paths git ignores. It reads git's files itself, because git may not be installed, and a
// repository's settings can make git run programs.
package gitignore

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// MaxFileSize bounds what is read of a file of patterns or settings.
const MaxFileSize = 1 << 20

// usualCaches are ignored outside a work tree, where nothing else would say so.
const usualCaches = `__pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/ .venv/ *.egg-info/ .coverage
	.ipynb_checkpoints/ node_modules/ .eslintcache .nyc_output/ .parcel-cache/ .next/ .turbo/ .gradle/ .DS_Store`

// Matcher answers for the paths in one folder. It is not safe for concurrent use.
type Matcher struct {
	root    string
	read    func(name string) string
	folders map[string]*folder
	repos   map[string]*repository
}

// folder has what decides about the entries of one folder.
type folder struct {
	// path is absolute, with forward slashes and a slash at its end.
	path string
	// parent is nil at the top of a work tree.
	parent   *folder
	repo     *repository
	rules    rules
	excluded bool
}

// New takes an absolute folder, and a function that gives the text of a .gitignore in it by its relative path. That function is
// not asked about ignored folders. Everything else is read from the host.
func New(root string, read func(name string) string) *Matcher {
	return &Matcher{root: root, read: read, folders: map[string]*folder{}, repos: map[string]*repository{}}
}

// With returns a matcher for the same folder with other .gitignore files.
func (m *Matcher) With(read func(name string) string) *Matcher {
	return &Matcher{root: m.root, read: read, folders: map[string]*folder{}, repos: m.repos}
}

// Ignored takes a relative path with forward slashes. A tracked file is never ignored, nor is a folder that has one.
func (m *Matcher) Ignored(name string, isDir bool) bool {
	in := m.folder(path.Dir(name))
	full := in.path + path.Base(name)
	return in.excludes(full, isDir) && !in.repo.tracks(full)
}

// Tracked reports whether git's index has the path, or something beneath it.
func (m *Matcher) Tracked(name string) bool {
	in := m.folder(path.Dir(name))
	return in.repo.tracks(in.path + path.Base(name))
}

func (m *Matcher) folder(name string) *folder {
	f := m.folders[name]
	if f != nil {
		return f
	}
	if name == "." {
		f = m.enter(m.above(m.root), m.root)
	} else {
		f = m.enter(m.folder(path.Dir(name)), filepath.Join(m.root, name))
	}
	if !f.excluded {
		f.rules = parse(m.read(path.Join(name, ".gitignore")), f.repo.ignoreCase)
	}
	m.folders[name] = f
	return f
}

// above returns the parent of dir, or nil if that is in no work tree.
func (m *Matcher) above(dir string) *folder {
	parent := filepath.Dir(dir)
	if parent == dir {
		return nil
	}
	outer := m.above(parent)
	if outer == nil && m.repository(parent) == nil {
		return nil
	}
	f := m.enter(outer, parent)
	f.rules = parse(readText(filepath.Join(parent, ".gitignore")), f.repo.ignoreCase)
	return f
}

func (m *Matcher) enter(parent *folder, dir string) *folder {
	f := &folder{path: withSlash(dir)}
	if parent != nil {
		full := filepath.ToSlash(dir)
		f.excluded = parent.excludes(full, true)
		if f.excluded && dir != m.root && !parent.repo.tracks(full) {
			f.parent, f.repo = parent, parent.repo // also if it is a work tree, as a package in node_modules can be
			return f
		}
	}
	switch repo := m.repository(dir); {
	case repo != nil:
		f.repo, f.excluded = repo, false
	case parent != nil:
		f.parent, f.repo = parent, parent.repo
	default:
		f.repo = &repository{top: f.path, excludes: parse(strings.Join(strings.Fields(usualCaches), "\n"), false)}
	}
	return f
}

func (m *Matcher) repository(dir string) *repository {
	repo, known := m.repos[dir]
	if !known {
		repo = openRepository(dir)
		m.repos[dir] = repo
	}
	return repo
}

func (f *folder) excludes(full string, isDir bool) bool {
	if f.excluded {
		return true
	}
	for at := f; at != nil; at = at.parent {
		if ignored, matched := at.rules.decide(full[len(at.path):], isDir); matched {
			return ignored
		}
	}
	ignored, _ := f.repo.excludes.decide(full[len(f.repo.top):], isDir)
	return ignored
}

func withSlash(dir string) string { return strings.TrimSuffix(filepath.ToSlash(dir), "/") + "/" }

func readText(name string) string { return string(readFile(name, MaxFileSize)) }

// readFile gives nothing for what is missing, unreadable or no regular file.
func readFile(name string, limit int64) []byte {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return data
}
