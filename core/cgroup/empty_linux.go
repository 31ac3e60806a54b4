package cgroup

import (
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/procfs"
)

// Kill ends the processes that the group has now.
func (g *Group) Kill() {
	list := filepath.Join(g.pids, "cgroup.procs")
	for _, member := range procfs.Read(list) {
		pid, _ := strconv.Atoi(member)
		if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
			if slices.Contains(procfs.Read(list), member) { // otherwise the ID may be another's by now
				_ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0)
			}
			_ = unix.Close(pidfd)
		}
	}
}

// AwaitEmpty waits until the group has no process, for at most the given time.
func (g *Group) AwaitEmpty(limit time.Duration) {
	inUse := func(dir string) bool { return len(procfs.Read(filepath.Join(dir, "cgroup.procs"))) > 0 }
	for deadline := time.Now().Add(limit); slices.ContainsFunc(g.dirs(), inUse) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}
