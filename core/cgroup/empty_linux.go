package cgroup

import (
	"path/filepath"
	"slices"
	"time"

	"sandbox/core/procfs"
)

// AwaitEmpty waits until the group has no process, for at most the given time.
func (g *Group) AwaitEmpty(limit time.Duration) {
	inUse := func(dir string) bool { return len(procfs.Read(filepath.Join(dir, "cgroup.procs"))) > 0 }
	for deadline := time.Now().Add(limit); slices.ContainsFunc(g.dirs(), inUse) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}
