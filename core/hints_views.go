package core

import (
	"regexp"
	"slices"
	"sync"
)

// These are the two ways in which an overlay differs from a plain folder.
var (
	failedRename = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)cross-device link|\bEXDEV\b`) })
	failedCopyUp = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)value too large for defined data type|\bEOVERFLOW\b`)
	})
)

// explainFailedEdit says why a change that works in the host's folder did not work in an edit mount.
func (t *task) explainFailedEdit(stderr string) string {
	switch {
	case !slices.ContainsFunc(t.mounts, func(mount HostMount) bool { return mount.Edit }):
		return ""
	case failedRename().MatchString(stderr):
		return "A plain rename can't move a folder that the host already has in an edit mount, nor move anything into or out of a mount: use mv or Python's shutil.move, which copy when they must."
	case failedCopyUp().MatchString(stderr):
		return "A file in the edit mount has another owner or group than the mounted folder, and so can't be changed: have the user give it the folder's owner and group with chown, or use the docker backend."
	}
	return ""
}
