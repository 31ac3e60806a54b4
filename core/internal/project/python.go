package project

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/hostfs"
)

// addPython activates the nearest virtual environment.
func (s *toolSet) addPython() {
	for _, level := range s.levels {
		for _, name := range []string{".venv", "venv"} {
			if venv := filepath.Join(s.root, level, name); resolved(venv) == venv && isFile(venv, "pyvenv.cfg") {
				s.Variables["VIRTUAL_ENV"] = s.inBox(level, name)
				s.addPrograms(path.Join(level, name, "bin"))
				if s.query.MayReadHost {
					s.addInterpreter(venv)
				}
				return
			}
		}
	}
	if s.query.MayReadHost {
		s.addPinnedPython()
	}
}

// addInterpreter adds the installation that a virtual environment was made from, if it is one of the user's.
func (s *toolSet) addInterpreter(venv string) {
	home := setting(readSmall(venv, "pyvenv.cfg"), "home")
	base := resolved(filepath.Join(venv, "bin", "python"))
	if hostfs.Within(base, s.root) {
		base = from(venv, home) // the environment has a copy of the executable, but not of the library
	}
	if hostfs.Within(base, s.root) || s.isMounted(base) {
		return
	}
	found := hostfs.InSystem(base)
	for _, prefix := range s.pythonPrefixes() {
		if !hostfs.Within(base, resolved(prefix)) || !hasPythonLibrary(prefix) || !s.mayShow(prefix) || hostfs.InSystem(resolved(filepath.Join(prefix, "lib"))) {
			continue
		}
		parts := []string{"bin", "lib", "lib64", "include"}
		if isDir(prefix, "conda-meta") {
			parts = append(parts, "share", "ssl")
		}
		s.addFolder(prefix, parts, nil)
		found = true
	}
	if !found {
		s.note("The project's virtual environment needs the Python at %.200q, which is not on your PATH or a version manager's: if you trust it, mount its installation.", home)
		return
	}
	// The environment may reach its interpreter through a link such as ~/.local/bin/python3.13.
	for _, dir := range searchPath(s.root) {
		if dir != home || hostfs.InSystem(dir) || hostfs.Within(base, resolved(dir)) {
			continue
		}
		links := core.ToolFolder{Dir: dir}
		for _, link := range glob(dir, "python*") {
			if resolved(link) == base {
				links.Paths = append(links.Paths, link)
			}
		}
		if len(links.Paths) > 0 {
			s.Folders = append(s.Folders, links)
		}
	}
}

// pythonPrefixes lists the places where the user may have installed a Python.
func (s *toolSet) pythonPrefixes() (prefixes []string) {
	data := s.folder("XDG_DATA_HOME", ".local/share")
	for _, versions := range []string{
		filepath.Join(s.folder("PYENV_ROOT", ".pyenv"), "versions"),
		cmp.Or(os.Getenv("UV_PYTHON_INSTALL_DIR"), filepath.Join(data, "uv", "python")),
		filepath.Join(s.folder("ASDF_DATA_DIR", ".asdf"), "installs", "python"),
		filepath.Join(cmp.Or(os.Getenv("MISE_DATA_DIR"), filepath.Join(data, "mise")), "installs", "python"),
	} {
		prefixes = append(prefixes, glob(versions, "*")...)
	}
	prefixes = append(prefixes, strings.Split(readSmall(s.home, ".conda", "environments.txt"), "\n")...)
	for _, dir := range searchPath(s.root) {
		prefixes = append(prefixes, filepath.Dir(dir))
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

func hasPythonLibrary(prefix string) bool { return len(glob(prefix, "lib/py*3*/os.py")) > 0 }

// glob takes dir literally.
func glob(dir, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}
