package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core/hostfs"
)

// pinned reads the nearest of the given files, in which a project names the version of a toolchain.
func (s *toolSet) pinned(names ...string) string {
	for _, level := range s.levels {
		for _, name := range names {
			if dir := filepath.Join(s.root, level); resolved(dir) == dir && isFile(dir, name) {
				return readSmall(dir, name)
			}
		}
	}
	return ""
}

// addVersion puts the installation in dir that has the given name, or one that goes on from it, first on PATH.
func (s *toolSet) addVersion(dir, name string, parts []string) {
	if name == "" {
		return
	}
	var best string
	for _, prefix := range glob(dir, "*") {
		rest, ok := strings.CutPrefix(filepath.Base(prefix), name)
		if ok && rest == "" {
			best = prefix
			break
		}
		// Among versions that differ only in their last number, the longer name is the later one.
		if ok && strings.ContainsAny(rest[:1], ".-") && len(prefix) >= len(best) {
			best = prefix
		}
	}
	if best != "" && s.mayShow(best) && s.addFolder(best, parts, nil) {
		s.PathFirst = append(s.PathFirst, filepath.ToSlash(filepath.Join(best, "bin")))
	}
}

// addPinnedPython does what pyenv would, which can't be asked because it runs the project's choice.
func (s *toolSet) addPinnedPython() {
	pyenv, path := s.folder("PYENV_ROOT", ".pyenv"), searchPath(s.root)
	shims := slices.Index(path, filepath.Join(pyenv, "shims"))
	if shims < 0 || os.Getenv("PYENV_VERSION") != "" || slices.ContainsFunc(path[:shims], func(dir string) bool { return len(glob(dir, "python3")) > 0 }) {
		return
	}
	name, _, _ := strings.Cut(s.pinned(".python-version"), "\n")
	s.addVersion(filepath.Join(pyenv, "versions"), strings.TrimSpace(name), []string{"bin", "lib", "lib64", "include"})
}

// addPinnedRust does the same for rustup.
func (s *toolSet) addPinnedRust() {
	channel := s.pinned("rust-toolchain", "rust-toolchain.toml")
	if strings.Contains(channel, "[toolchain]") {
		channel, _, _ = strings.Cut(strings.ReplaceAll(strings.TrimLeft(setting(channel, "channel"), `"'`), "'", `"`), `"`)
	}
	if os.Getenv("RUSTUP_TOOLCHAIN") == "" {
		s.addVersion(filepath.Join(s.folder("RUSTUP_HOME", ".rustup"), "toolchains"), channel, []string{"bin", "lib", "libexec"})
	}
}

// addNode adds the commands that were installed beside a Node.js of the user's own, such as nvm's.
func (s *toolSet) addNode() {
	path := searchPath(s.root)
	i := slices.IndexFunc(path, func(dir string) bool { return len(glob(dir, "node")) > 0 })
	if i < 0 || hostfs.InSystem(path[i]) {
		return
	}
	if prefix := filepath.Dir(resolved(path[i])); isDir(prefix, "lib", "node_modules") && s.mayShow(prefix) {
		s.addFolder(prefix, []string{"bin", "lib/node_modules", "include"}, nil)
	}
}
