package gitignore

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxIncludeDepth ends a loop of settings files that include each other.
const maxIncludeDepth = 4

type repository struct {
	// top is the work tree, in the form of a folder's path.
	top        string
	gitDir     string
	ignoreCase bool
	hashSize   int
	// excludes are the user's patterns and then the repository's.
	excludes rules
	// tracked is sorted. It is read only once a pattern has matched.
	tracked   []string
	indexRead bool
}

// openRepository returns nil unless dir is the top of a work tree.
func openRepository(dir string) *repository {
	gitDir := filepath.Join(dir, ".git")
	if target, isFile := strings.CutPrefix(readText(gitDir), "gitdir:"); isFile {
		gitDir = resolve(dir, strings.TrimSpace(target))
	}
	if _, err := os.Lstat(filepath.Join(gitDir, "HEAD")); err != nil {
		return nil
	}
	common := resolve(gitDir, strings.TrimSpace(readText(filepath.Join(gitDir, "commondir"))))
	home := homeDir()
	userDir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	userFiles := []string{filepath.Join(userDir, "config"), filepath.Join(home, ".gitconfig")}
	if file := os.Getenv("GIT_CONFIG_GLOBAL"); file != "" {
		userFiles = []string{file}
	}
	config := settings{"core.excludesfile": filepath.Join(userDir, "ignore")}
	for _, file := range slices.Concat([]string{cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")}, userFiles,
		[]string{filepath.Join(common, "config"), filepath.Join(gitDir, "config.worktree")}) {
		config.read(file, 0)
	}
	repo := &repository{top: withSlash(dir), gitDir: gitDir, hashSize: 20}
	repo.ignoreCase = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(config["core.ignorecase"]))
	if config["extensions.objectformat"] == "sha256" {
		repo.hashSize = 32
	}
	for _, file := range []string{resolve(dir, config["core.excludesfile"]), filepath.Join(common, "info", "exclude")} {
		repo.excludes = append(repo.excludes, parse(readText(file), repo.ignoreCase)...)
	}
	return repo
}

// tracks reports whether the index has the path, or something beneath it.
func (r *repository) tracks(full string) bool {
	if !r.indexRead && r.gitDir != "" {
		r.tracked, r.indexRead = readIndex(r.gitDir, r.hashSize), true
		for i, name := range r.tracked {
			r.tracked[i] = r.fold(name)
		}
		slices.Sort(r.tracked)
	}
	name := r.fold(full[len(r.top):])
	_, found := slices.BinarySearch(r.tracked, name)
	next, _ := slices.BinarySearch(r.tracked, name+"/")
	return found || next < len(r.tracked) && strings.HasPrefix(r.tracked[next], name+"/")
}

func (r *repository) fold(name string) string {
	if r.ignoreCase {
		return strings.ToLower(name)
	}
	return name
}

// homeDir prefers HOME on Windows too, as git does.
func homeDir() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("HOME"), home)
}

func resolve(base, name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(homeDir(), rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(base, name)
}

// settings are git's, by "section.key" in lower case. Conditional includes are not followed.
type settings map[string]string

func (s settings) read(file string, depth int) {
	var section string
	for line := range strings.Lines(strings.TrimPrefix(readText(file), "\ufeff")) {
		if header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "["); isHeader {
			section, line, _ = strings.Cut(header, "]")
		}
		key, value, hasValue := strings.Cut(line, "=")
		if !hasValue {
			value = "true"
		}
		key = strings.ToLower(section + "." + strings.TrimSpace(key))
		s[key] = unquote(value)
		if key == "include.path" && depth < maxIncludeDepth {
			s.read(resolve(filepath.Dir(file), s[key]), depth+1)
		}
	}
}

// unquote drops a value's quotes, backslashes and comment.
func unquote(value string) string {
	var plain []byte
	for i, quoted := 0, false; i < len(value) && (quoted || value[i] != '#' && value[i] != ';'); i++ {
		switch {
		case value[i] == '"':
			quoted = !quoted
			continue
		case value[i] == '\\' && i+1 < len(value):
			i++
		}
		plain = append(plain, value[i])
	}
	return strings.TrimSpace(string(plain))
}
