// Package hostfs works out which of the host's files a box may read.
package hostfs

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/recent"
)

// systemPaths hold programs, libraries and the settings that those can't do without. /usr is listed by its parts,
// because applications and their secrets live in /usr/src and /usr/local/etc.
var systemPaths = strings.Fields(`
	/bin /sbin /lib /lib32 /lib64 /nix/store
	/usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/include /usr/share
	/usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/libexec /usr/local/include /usr/local/share
	/etc/alternatives /etc/ld.so.cache /etc/os-release /etc/protocols /etc/services /etc/mime.types
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates/extracted
	/etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/ca-trust /etc/crypto-policies
	/etc/fonts /var/cache/fontconfig /etc/matplotlibrc
`)

// SearchPath is a box's PATH: the toolchain's folder, then the system's.
func SearchPath(executable string) string {
	return BoxPath(core.BoxSpec{Toolchain: core.Toolchain{Executable: executable}})
}

// BoxPath is a box's PATH: the folder of its toolchain, those of its companions, and then the system's. A toolchain that is
// part of the system keeps its place there, or it would hide a companion such as a virtual environment's python3.
func BoxPath(spec core.BoxSpec) string {
	var dirs []string
	system := []string{"/usr/local/bin", "/usr/bin", "/bin"}
	for _, toolchain := range append([]core.Toolchain{spec.Toolchain}, spec.Companions...) {
		if dir := filepath.Dir(toolchain.Executable); filepath.IsAbs(dir) && !slices.Contains(system, dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(append(dirs, system...), ":")
}

// SearchPathWithout lists the absolute folders of a PATH, apart from those that lie in one of the given folders or are
// reached through one. The given folders have no links in their paths.
func SearchPathWithout(searchPath string, folders []string) []string {
	return slices.DeleteFunc(filepath.SplitList(searchPath), func(dir string) bool {
		for step, previous := dir, ""; len(folders) > 0 && step != previous; step, previous = filepath.Dir(step), step {
			target, err := filepath.EvalSymlinks(step)
			if err == nil && slices.ContainsFunc(folders, func(folder string) bool { return Within(target, folder) }) {
				return true
			}
		}
		return !filepath.IsAbs(dir)
	})
}

// ToolchainPaths lists what a box's toolchain and its companions need of the host.
func ToolchainPaths(spec core.BoxSpec) []string {
	paths := slices.Clone(spec.Toolchain.Paths)
	for _, companion := range spec.Companions {
		paths = append(paths, companion.Paths...)
	}
	return paths
}

// ToolchainVariables are those that a box's toolchain and its companions need.
func ToolchainVariables(spec core.BoxSpec) map[string]string {
	variables := map[string]string{}
	for _, companion := range spec.Companions {
		maps.Copy(variables, companion.Variables)
	}
	maps.Copy(variables, spec.Toolchain.Variables)
	return variables
}

// View lists the real files and folders behind the system's paths and the given ones, and the symbolic links on the
// way to them. Paths that don't exist are left out, and no entry lies within another.
func View(paths []string) []wire.Entry {
	found := maps.Clone(systemView.Get(struct{}{}, followSystemPaths))
	for _, path := range paths {
		follow(path, found)
	}
	// A toolchain that is part of the system, as Debian's rustc is, names these as its root. Their parts will do.
	delete(found, "/usr")
	delete(found, "/usr/local")
	var entries []wire.Entry
	for path, entry := range found {
		if !covered(path, found) {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b wire.Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}

var systemView recent.Answers[struct{}, map[string]wire.Entry]

func followSystemPaths(struct{}) map[string]wire.Entry {
	found := map[string]wire.Entry{}
	for _, path := range systemPaths {
		follow(path, found)
	}
	return found
}

// follow resolves a path as the kernel would, noting each link and the end.
func follow(path string, found map[string]wire.Entry) {
	const maxLinks = 40
	var links []wire.Entry
	end := wire.Entry{Path: "/", IsDir: true}
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(end.Path, rest[0])
		rest = rest[1:]
		if next == end.Path {
			continue
		}
		info, err := os.Lstat(next)
		if err != nil || len(links) == maxLinks {
			return
		}
		if info.Mode()&os.ModeSymlink == 0 {
			end = wire.Entry{Path: next, IsDir: info.IsDir()}
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return
		}
		links = append(links, wire.Entry{Path: next, Link: target})
		if filepath.IsAbs(target) {
			end.Path = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	for _, entry := range append(links, end) {
		found[entry.Path] = entry
	}
}

func covered(path string, found map[string]wire.Entry) bool {
	for end := 1; end < len(path); end++ {
		if path[end] == '/' && found[path[:end]].IsDir {
			return true
		}
	}
	return false
}

// InSystem reports whether every box sees the path anyway.
func InSystem(path string) bool {
	path = filepath.Clean(path) + "/"
	return slices.ContainsFunc(systemPaths, func(dir string) bool { return strings.HasPrefix(path, dir) && path[len(dir)] == '/' })
}

// Within reports whether path is dir or lies beneath it. Both are absolute and clean.
func Within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
