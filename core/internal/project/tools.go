package project

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/hostfs"
	"sandbox/core/internal/hosttree"
)

// toolSet gathers the answer to one query.
type toolSet struct {
	core.ProjectTools
	query core.ProjectQuery
	// root is the project on the host, and home is the user's home folder.
	root, home string
	homes      []string
	hidden     *hosttree.Filter
	// levels are the folders from the workdir up to the project's top, relative to that and with forward slashes.
	levels []string
}

// Tools implements [core.Projects].
func (Finder) Tools(query core.ProjectQuery) core.ProjectTools {
	s := &toolSet{query: query, root: query.Project.Source, homes: homeFolders(), hidden: hosttree.NewFilter(query.Hidden.Names, query.Hidden.Paths)}
	s.home, _ = os.UserHomeDir() // without one, no cache is found
	s.Variables, s.Programs = map[string]string{}, map[string]bool{}
	for level := path.Join(".", strings.TrimPrefix(query.Workdir, query.Project.Path)); ; level = path.Dir(level) {
		if s.levels = append(s.levels, level); level == "." {
			break
		}
	}
	s.addPython()
	for _, level := range s.levels {
		s.addPrograms(path.Join(level, "node_modules/.bin"))
	}
	s.addGit()
	if query.MayReadHost {
		s.addGo()
		s.addPinnedRust()
		s.addCargo()
		s.addNode()
		s.addUserPath()
	}
	// PATH has no way to quote its separator.
	s.PathFirst = slices.DeleteFunc(s.PathFirst, func(dir string) bool { return strings.Contains(dir, ":") })
	return s.ProjectTools
}

func (s *toolSet) inBox(names ...string) string {
	return path.Join(s.query.Project.Path, path.Join(names...))
}

// addPrograms puts a folder of the project on PATH.
func (s *toolSet) addPrograms(folder string) {
	s.PathFirst = append(s.PathFirst, s.inBox(folder))
	if dir := resolved(filepath.Join(s.root, folder)); hostfs.Within(dir, s.root) && isDir(dir) {
		for _, program := range glob(dir, "*") {
			s.Programs[filepath.Base(program)] = true
		}
	}
}

func (s *toolSet) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// mayShow reports whether a folder outside the project is narrow enough to be given to a box.
func (s *toolSet) mayShow(dir string) bool {
	target := resolved(dir)
	private := append([]string{filepath.Join(s.home, ".local", "share")}, s.query.Hidden.Paths...)
	return filepath.IsAbs(dir) && isDir(target) && !hostfs.Within(dir, s.root) && !hostfs.Within(target, s.root) &&
		!isTooWide(target, s.homes) && !s.hidden.Hides(target) &&
		!slices.ContainsFunc(private, func(folder string) bool { return hostfs.Within(resolved(folder), target) })
}

// isMounted reports whether the box has a host path at the same place.
func (s *toolSet) isMounted(name string) bool {
	return slices.ContainsFunc(s.query.Mounts, func(mount core.HostMount) bool { return hostfs.Within(name, mount.Path) })
}

// addUserPath keeps the folders of the user's PATH that the box has anyway.
func (s *toolSet) addUserPath() {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && (s.isMounted(dir) || hostfs.InSystem(dir)) && !slices.Contains(s.PathLast, dir) {
			s.PathLast = append(s.PathLast, dir)
		}
	}
}
