package hosttree

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Filter says which of the host's paths are hidden from every box. A nil Filter hides nothing.
type Filter struct {
	// A pattern is the list of its elements, in lower case. Most end in a plain name, which a map finds quickly.
	byName map[string][][]string
	globs  [][]string
	// exceptions are shown although a pattern matches them.
	exceptions [][]string
	paths      []string
	// folders identify the hidden paths, which a bind mount can also show under another name.
	folders []fs.FileInfo
}

// NewFilter takes [path.Match] patterns for the last elements of a path, and absolute paths. Both match in any letter case.
// A pattern that starts with "!" is an exception to the other patterns.
// A malformed pattern hides everything, so that a mistake reveals nothing.
func NewFilter(names, paths []string) *Filter {
	f := &Filter{byName: map[string][][]string{}}
	for _, name := range names {
		name, isException := strings.CutPrefix(name, "!")
		pattern := strings.Split(strings.Trim(path.Clean(strings.ToLower(name)), "/"), "/")
		if slices.ContainsFunc(pattern, malformed) {
			pattern, isException = []string{"*"}, false
		}
		if last := pattern[len(pattern)-1]; isException {
			f.exceptions = append(f.exceptions, pattern)
		} else if strings.ContainsAny(last, `*?[\`) {
			f.globs = append(f.globs, pattern)
		} else {
			f.byName[last] = append(f.byName[last], pattern)
		}
	}
	for _, hidden := range paths {
		f.paths = append(f.paths, fold(filepath.Clean(hidden)))
		if info, err := os.Stat(hidden); err == nil && info.IsDir() {
			f.folders = append(f.folders, info)
		}
	}
	return f
}

func malformed(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err != nil
}

func fold(hostPath string) string { return strings.ToLower(filepath.ToSlash(hostPath)) }

// Hides reports whether an absolute, clean path is hidden, or lies in a hidden folder.
func (f *Filter) Hides(hostPath string) bool {
	for ; hostPath != filepath.Dir(hostPath); hostPath = filepath.Dir(hostPath) {
		if f.HidesEntry(hostPath) {
			return true
		}
	}
	return false
}

// HidesEntry is [Filter.Hides] for a path whose folder is known not to be hidden.
func (f *Filter) HidesEntry(hostPath string) bool {
	if f == nil {
		return false
	}
	folded := fold(hostPath)
	matches := func(pattern []string) bool { return matchesEnd(pattern, folded) }
	_, name := path.Split(folded)
	named := slices.ContainsFunc(f.byName[name], matches) || slices.ContainsFunc(f.globs, matches)
	return slices.Contains(f.paths, folded) || named && !slices.ContainsFunc(f.exceptions, matches)
}

// HidesFolder reports whether a folder is one of the hidden paths, by whatever name it was reached.
func (f *Filter) HidesFolder(info fs.FileInfo) bool {
	return f != nil && slices.ContainsFunc(f.folders, func(hidden fs.FileInfo) bool { return os.SameFile(hidden, info) })
}

func matchesEnd(pattern []string, rest string) bool {
	for _, element := range slices.Backward(pattern) {
		dir, name := path.Split(rest)
		if matched, _ := path.Match(element, name); !matched || name == "" {
			return false
		}
		rest = strings.TrimSuffix(dir, "/")
	}
	return true
}
