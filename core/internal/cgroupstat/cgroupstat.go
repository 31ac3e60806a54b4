// Package cgroupstat reads a cgroup's counters. It is apart from package cgroup so that the guest, which starts for
// every box, does not have to link and initialize the root package.
package cgroupstat

import (
	"os"

	"sandbox/core/procfs"
)

// Group has a folder for each controller on version 1, and the same one on version 2.
type Group struct {
	Version      int
	Memory, PIDs string
}

// OfContainer returns the group that the Docker daemon mounts inside a container for its processes to read.
func OfContainer() Group {
	const mount = "/sys/fs/cgroup"
	if _, err := os.Stat(mount + "/cgroup.controllers"); err == nil {
		return Group{Version: 2, Memory: mount, PIDs: mount}
	}
	return Group{Version: 1, Memory: mount + "/memory", PIDs: mount + "/pids"}
}

// Counters only ever grow.
type Counters struct{ PeakMemory, OOMKills, RefusedForks int64 }

// Counters reads the group's counters.
func (g Group) Counters() Counters {
	peakFile, eventsFile := "/memory.max_usage_in_bytes", "/memory.oom_control"
	if g.Version == 2 {
		peakFile, eventsFile = "/memory.peak", "/memory.events"
	}
	return Counters{
		PeakMemory:   procfs.Read(g.Memory + peakFile).Number(0),
		OOMKills:     procfs.Read(g.Memory + eventsFile).After("oom_kill"),
		RefusedForks: procfs.Read(g.PIDs + "/pids.events").After("max"),
	}
}
