package core

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
)

var gitWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bgit\b`) })

// trackedHiddenNote warns that git in the box takes a hidden file for a deleted one. Reading git's index is slow in a large
// project, so that is done only if the run may have used git, or if its commits are kept.
func (e *Engine) trackedHiddenNote(t *task, result Result) string {
	if e.Projects == nil {
		return ""
	}
	mentionsGit := func(text string) bool { return gitWord().MatchString(text[:min(len(text), 16*hintWindow)]) }
	for _, mount := range t.mounts {
		if !mount.Edit || t.Terminal == nil && !t.box.IncludeIgnored && !slices.ContainsFunc([]string{t.Code, result.Stdout, result.Stderr}, mentionsGit) {
			continue
		}
		filter := t.job.Hidden.filter()
		hidden := slices.DeleteFunc(e.Projects.TrackedFiles(mount.Source), func(name string) bool {
			hostPath := filepath.Join(mount.Source, name)
			if !filepath.IsLocal(name) || !filter.Hides(hostPath) {
				return true
			}
			_, err := os.Lstat(hostPath)
			return err != nil
		})
		if len(hidden) == 0 {
			continue
		}
		names := fmt.Sprintf("%.200q", hidden[0])
		if len(hidden) > 1 {
			names += fmt.Sprintf(" and %d more", len(hidden)-1)
		}
		return fmt.Sprintf("Git tracks files that are hidden from the box: %s. In the box, git reports them as deleted, and `git commit -a` records that. "+
			"If they hold no secret, the user can add an exception such as %.200q to hidden_files in config.toml.", names, "!"+hidden[0])
	}
	return ""
}
