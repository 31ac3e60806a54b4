package gitignore

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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

// findGitDirs gives the folder with a work tree's own state, and the one that it shares with others.
func findGitDirs(dir string) (own, common string) {
	own = filepath.Join(dir, ".git")
	if target, isFile := strings.CutPrefix(readText(own), "gitdir:"); isFile {
		own = resolve(dir, strings.TrimSpace(target))
	}
	return own, commonDir(own)
}

func commonDir(gitDir string) string {
	return resolve(gitDir, strings.TrimSpace(readText(filepath.Join(gitDir, "commondir"))))
}

// openRepository returns nil unless dir is the top of a work tree.
func openRepository(dir string) *repository {
	gitDir, common := findGitDirs(dir)
	if _, err := os.Lstat(filepath.Join(gitDir, "HEAD")); err != nil {
		return nil
	}
	config := readSettings(gitDir, common).values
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

// TrackedFiles lists the paths in git's index. It gives nil unless dir is the top of a work tree.
func TrackedFiles(dir string) []string {
	repo := openRepository(dir)
	if repo == nil {
		return nil
	}
	return slices.Compact(readIndex(repo.gitDir, repo.hashSize))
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
