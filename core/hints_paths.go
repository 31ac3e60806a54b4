package core

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var failedRead = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)no such file|permission denied|\bENOENT\b|\bEACCES\b|does not exist`)
})

// explainFailedRead says why a file of the host's that the program reported as missing is not in the box.
func (t *task) explainFailedRead(stderr string) string {
	if t.NoShares || len(t.mounts)+len(t.settings.Shares) == 0 {
		return ""
	}
	for line := range strings.Lines(stderr[max(0, len(stderr)-hintWindow):]) {
		if !failedRead().MatchString(line) || t.quotesSource(line) {
			continue
		}
		for _, name := range t.pathsIn(line) {
			if advice := t.advisePath(name); advice != "" {
				return advice
			}
		}
	}
	return ""
}

func (t *task) pathsIn(line string) []string { return pathsIn(line, cmp.Or(t.workdir, workFolder)) }

// pathsIn gives all that may be a path in a line, with dir before a relative one. A path is between quotes or colons, or else is one word.
func pathsIn(line, dir string) (paths []string) {
	for _, part := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune("'\"`‘’:\n", r) }) {
		for _, name := range append([]string{strings.TrimSpace(part)}, strings.Fields(part)...) {
			if !path.IsAbs(name) {
				name = path.Join(dir, name)
			}
			paths = append(paths, path.Clean(name))
		}
	}
	return paths
}

// explainDeniedProject is for a script that was denied, and names a project that it has not mounted. In restrictive mode
// alone, the mount can make a difference.
func (t *task) explainDeniedProject(decision Decision) string {
	if t.settings.Mode != Restrictive || len(t.mounts) > 0 || len(decision.UserRules) > 0 {
		return ""
	}
	for line := range strings.Lines(string(t.source.Data[:min(len(t.source.Data), hintWindow)])) {
		for _, name := range t.pathsIn(strings.NewReplacer(";", " ", "&", " ").Replace(line)) {
			if advice := t.adviseProject(name); advice != "" {
				return advice
			}
		}
	}
	return ""
}

// adviseProject is for a shell script that names a shared folder, as "cd PROJECT && make test" does. Such commands
// usually write there.
func (t *task) adviseProject(name string) string {
	trial := &task{Call: Call{NoShares: t.NoShares}, settings: t.settings}
	if t.language.Describe().Name != ShellLanguage || within(name, workFolder) || trial.addMount(Mount{From: name}) != nil {
		return ""
	}
	if t.LocalUser {
		return fmt.Sprintf("%.200q is not in the box: run it again with --mount %q.", name, name+":"+MountEdit)
	}
	return fmt.Sprintf(`%.200q is not in the box: send it again with "mounts": [{"from": %q, "mode": "edit"}], which gives it a copy to work on.`, name, name)
}

// advisePath goes by the name alone, so that it does not reveal whether a hidden file exists.
func (t *task) advisePath(name string) string {
	if i := slices.IndexFunc(t.mounts, func(mount HostMount) bool { return within(name, mount.Path) }); i >= 0 {
		if !t.job.Hidden.filter().Hides(filepath.Join(t.mounts[i].Source, strings.TrimPrefix(name, t.mounts[i].Path))) {
			return ""
		}
		return fmt.Sprintf("%.200q is hidden from the box, because it is sandbox's own or may contain credentials: do without it, or have the user change hidden_files in config.toml.", name)
	}
	if advice := t.adviseProject(name); advice != "" {
		return advice
	}
	for _, share := range t.settings.Shares {
		if !within(name, path.Clean(pathInBox(share))) {
			continue
		}
		if t.LocalUser {
			return fmt.Sprintf("%.200q is not in the box: run it again with --mount %q.", name, share)
		}
		return fmt.Sprintf(`%.200q is not in the box: send it again with "mounts": [{"from": %q}].`, name, share)
	}
	return ""
}
