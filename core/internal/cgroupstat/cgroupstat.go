// Package cgroupstat reads a cgroup's counters. It is apart from package cgroup so that the guest, which starts for
// every box, does not have to link and initialize the root package.
package cgroupstat

import (
	"os"
	"strings"

	"sandbox/core/procfs"
)

// Group has a folder for each controller on version 1, and the same one on version 2.
type Group struct {
	Version      int
	Memory, PIDs string
	// CPU is set only for a container.
	CPU string
}

// OfContainer returns the group that the Docker daemon mounts inside a container for its processes to read.
func OfContainer() Group {
	const mount = "/sys/fs/cgroup"
	if _, err := os.Stat(mount + "/cgroup.controllers"); err == nil {
		// The path is "/" unless the container shares the host's cgroup namespace.
		_, path, _ := strings.Cut(strings.Join(procfs.Read("/proc/self/cgroup"), " "), "0::")
		own := mount + path
		if _, err := os.Stat(own); err != nil {
			own = mount
		}
		return Group{Version: 2, Memory: own, PIDs: own, CPU: own}
	}
	return Group{Version: 1, Memory: mount + "/memory", PIDs: mount + "/pids", CPU: mount + "/cpu"}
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
