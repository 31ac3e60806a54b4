package core

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// loadFinding is a plugin's note that the source loads other code, which matters only if that can come from a mount.
// Its symbol is a path that starts with "/" or "./", or else names a construct that can load from anywhere.
const loadFinding = "load"

// scriptFinding is a plugin's note that the source runs a source file, whose path is the symbol and starts with "./".
const scriptFinding = "script"

// resolveLoads counts it as eval to load code from a mount or run a script that was not sent, because neither is
// inspected. It drops the other loads and scripts.
func (t *task) resolveLoads(findings []Finding) (resolved []Finding) {
	for _, finding := range findings {
		switch finding.Capability {
		case loadFinding:
			if !t.mayBeMounted(finding.Symbol) {
				continue
			}
			finding.Capability = "eval"
		case scriptFinding:
			if t.runsSentFile(finding.Symbol) {
				continue
			}
			finding.Capability = "eval"
		}
		resolved = append(resolved, finding)
	}
	return resolved
}

// runsSentFile is false if there is a mount, because the code may have made that its current folder.
func (t *task) runsSentFile(script string) bool {
	return len(t.mounts) == 0 && len(script) < maxSymbol && slices.ContainsFunc(t.files, func(file Blob) bool {
		return path.Join(workFolder, file.Path) == path.Join(cmp.Or(t.workdir, workFolder), script)
	})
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
