package project

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"sandbox/core/hostfs"
	"sandbox/core/internal/gitignore"
)

// gitSettings allow for a box's files having another owner, inode and change time than the index records.
var gitSettings = [][2]string{{"safe.directory", "*"}, {"core.checkStat", "minimal"}, {"core.trustctime", "false"}}

// TrackedFiles implements [core.Projects].
func (Finder) TrackedFiles(dir string) []string { return gitignore.TrackedFiles(dir) }

func (s *toolSet) addGit() {
	s.Variables["GIT_CONFIG_COUNT"] = strconv.Itoa(len(gitSettings))
	for i, pair := range gitSettings {
		s.Variables[fmt.Sprint("GIT_CONFIG_KEY_", i)], s.Variables[fmt.Sprint("GIT_CONFIG_VALUE_", i)] = pair[0], pair[1]
	}
	named, isPointer := strings.CutPrefix(readSmall(s.root, ".git"), "gitdir: ")
	if !isPointer || !s.query.MayReadHost {
		return
	}
	gitDir := from(s.root, named)
	if hostfs.Within(gitDir, s.root) || s.isMounted(gitDir) {
		return
	}
	if repository := s.repositoryOf(gitDir); isRepository(repository) && sameOwner(repository, s.root) && sameOwner(gitDir, s.root) && s.mayShow(repository) {
		s.GitFolder = repository
		return
	}
	s.note("The project's .git file names %.200q, which was not mounted because it is not known as this project's repository: if it is, run `git worktree repair`, or mount it.", named)
}

// repositoryOf gives the repository's folder if gitDir points back to the project, which the project can't arrange.
func (s *toolSet) repositoryOf(gitDir string) string {
	if back := readSmall(gitDir, "gitdir"); back != "" {
		common := from(gitDir, readSmall(gitDir, "commondir"))
		if from(gitDir, back) == filepath.Join(s.root, ".git") && filepath.Dir(gitDir) == filepath.Join(common, "worktrees") {
			return common
		}
		return ""
	}
	tree := setting(readSmall(gitDir, "config"), "worktree")
	if unquoted, err := strconv.Unquote(tree); err == nil {
		tree = unquoted
	}
	if tree != "" && from(gitDir, tree) == s.root {
		return gitDir
	}
	return ""
}

func isRepository(dir string) bool {
	return dir != "" && isFile(dir, "HEAD") && isDir(dir, "objects") && isDir(dir, "refs")
}
