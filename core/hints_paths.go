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
		if !failedRead().MatchString(line) {
			continue
		}
		// A path is between quotes or colons, or else is one word.
		for _, part := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune("'\"`‘’:\n", r) }) {
			for _, name := range append([]string{strings.TrimSpace(part)}, strings.Fields(part)...) {
				if advice := t.advisePath(name); advice != "" {
					return advice
				}
			}
		}
	}
	return ""
}

// advisePath goes by the name alone, so that it does not reveal whether a hidden file exists.
func (t *task) advisePath(name string) string {
	if !path.IsAbs(name) {
		name = path.Join(cmp.Or(t.workdir, workFolder), name)
	}
	name = path.Clean(name)
	if i := slices.IndexFunc(t.mounts, func(mount HostMount) bool { return within(name, mount.Path) }); i >= 0 {
		if !t.job.Hidden.filter().Hides(filepath.Join(t.mounts[i].Source, strings.TrimPrefix(name, t.mounts[i].Path))) {
			return ""
		}
		return fmt.Sprintf("%.200q is hidden from the box, because it is sandbox's own or may contain credentials: do without it, or have the user change hidden_files in config.toml.", name)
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
