// Package project finds the project around a folder, and what its commands need of the host.
//
// A project may be hostile. Nothing here starts a program, and a path that comes from a project's files only chooses among
// folders that are confirmed from outside the project.
package project

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sandbox/core"
	"sandbox/core/hostfs"
)

// Finder implements [core.Projects] for the user who runs this process.
type Finder struct{}

var _ core.Projects = Finder{}

// Find gives the nearest git work tree that contains dir and is beneath the home folder or beside it, or else dir.
func (Finder) Find(dir string) (root, resolvedDir string, err error) {
	if resolvedDir, err = filepath.Abs(dir); err == nil {
		resolvedDir, err = filepath.EvalSymlinks(resolvedDir)
	}
	if err != nil {
		return "", "", core.Errorf(core.ErrBadRequest, "can't read the current folder (%w): change to the project's folder", err)
	}
	homes := homeFolders()
	if isTooWide(resolvedDir, homes) {
		return "", "", core.Errorf(core.ErrBadRequest, "%.200q is not a project, because it is a whole home folder, lies above one, or is shared by all users: change to the project's own folder", resolvedDir)
	}
	for root = resolvedDir; !isTooWide(root, homes); root = filepath.Dir(root) {
		// As for git, a stranger's .git above the folder does not count.
		if git := filepath.Join(root, ".git"); (isFile(git) || isFile(git, "HEAD")) && (sameOwner(git, resolvedDir) || ownedByUser(git)) {
			return root, resolvedDir, nil
		}
	}
	return resolvedDir, resolvedDir, nil
}

// Locate implements [core.Projects].
func (Finder) Locate(command string) string {
	if found, err := exec.LookPath(command); err == nil && filepath.IsAbs(found) {
		return filepath.Dir(found)
	}
	return ""
}

func homeFolders() (homes []string) {
	if home, err := os.UserHomeDir(); err == nil {
		homes = append(homes, resolved(home))
	}
	if current, err := user.Current(); err == nil && current.HomeDir != "" {
		homes = append(homes, resolved(current.HomeDir))
	}
	return homes
}

// isTooWide reports whether a folder holds more than any one project or tool would.
func isTooWide(dir string, homes []string) bool {
	shared := []string{"/home", "/Users", "/root", "/tmp", "/private/tmp", "/var/tmp", "/etc", "/usr/local"}
	parent := filepath.Dir(dir)
	return parent == dir || slices.Contains([]string{resolved("/home"), "/Users"}, parent) ||
		slices.ContainsFunc(slices.Concat(homes, shared), func(wide string) bool { return contains(dir, wide) })
}

// contains compares files rather than names, which may differ in letter case.
func contains(dir, inner string) bool {
	outer, err := os.Stat(dir)
	for previous := ""; err == nil && inner != previous; previous, inner = inner, filepath.Dir(inner) {
		if info, err := os.Stat(inner); err == nil && os.SameFile(outer, info) {
			return true
		}
	}
	return false
}

func resolved(name string) string {
	target, _ := filepath.EvalSymlinks(name)
	return cmp.Or(target, filepath.Clean(name))
}

func hasType(kind fs.FileMode, names []string) bool {
	info, err := os.Lstat(filepath.Join(names...))
	return err == nil && info.Mode().Type() == kind
}

// isFile and isDir are false for a link.
func isFile(names ...string) bool { return hasType(0, names) }
func isDir(names ...string) bool  { return hasType(fs.ModeDir, names) }

// readSmall gives the start of a regular file, and nothing for anything else.
func readSmall(names ...string) string {
	const limit = 64 << 10
	if !isFile(names...) {
		return ""
	}
	file, err := os.OpenFile(filepath.Join(names...), os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a FIFO by now
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return strings.TrimSpace(string(core.CleanText(data)))
}

// setting gives the last value of a key in lines of the form "key = value".
func setting(text, key string) (value string) {
	for line := range strings.Lines(text) {
		if name, rest, ok := strings.Cut(line, "="); ok && strings.EqualFold(strings.TrimSpace(name), key) {
			value = strings.TrimSpace(rest)
		}
	}
	return value
}

// from resolves a path that a file in dir has given.
func from(dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	return resolved(name)
}

// searchPath lists the folders of the user's PATH that are outside the project.
func searchPath(root string) []string {
	return hostfs.SearchPathWithout(os.Getenv("PATH"), []string{root})
}
