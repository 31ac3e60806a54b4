package core

import (
	"cmp"
	"path"
	"strings"
)

// loadFinding is a plugin's note that the source loads other code, which matters only if that can come from a mount.
// Its symbol is a path that starts with "/" or "./", or else names a construct that can load from anywhere.
const loadFinding = "load"

// resolveLoads counts loading code from a mount as eval, because mounts are not inspected. It drops the other loads.
func (t *task) resolveLoads(findings []Finding) (resolved []Finding) {
	for _, finding := range findings {
		if finding.Capability == loadFinding {
			if !t.mayBeMounted(finding.Symbol) {
				continue
			}
			finding.Capability = "eval"
		}
		resolved = append(resolved, finding)
	}
	return resolved
}

func (t *task) mayBeMounted(loaded string) bool {
	switch {
	case len(loaded) >= maxSymbol: // it was cut short
	case path.IsAbs(loaded):
		return t.inMount(path.Clean(loaded))
	case strings.HasPrefix(loaded, "./"):
		return t.inMount(path.Join(cmp.Or(t.workdir, workFolder), loaded))
	}
	return len(t.mounts) > 0
}
