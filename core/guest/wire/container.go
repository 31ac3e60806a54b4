package wire

import "strings"

// Container is what is left for the guest to do in a box that the Docker daemon made.
type Container struct {
	// Links are made beneath the box's root, by name. The root is a tmpfs, which hides what the image has there.
	Links map[string]string `json:",omitempty"`
	CPUs  int
	// Limits, if set, are those that the daemon was asked for. The guest ends if the container lacks one.
	Limits *ContainerLimits `json:",omitempty"`
}

// ContainerLimits are in bytes, apart from Processes. Disk is that of all writable file systems together.
type ContainerLimits struct{ Memory, Disk, Processes int64 }

// MissingLimits starts the guest's error for a container that lacks limits. Their names follow.
const MissingLimits = "the Docker daemon can't limit "

// TmpDir is the folder beneath a container's root that its /tmp leads to.
const TmpDir = "tmp"

// CgroupReport is what a container's cgroup counted since the last step ended. The host can't see it for itself.
type CgroupReport struct {
	OutOfMemory    bool  `json:",omitempty"`
	OutOfProcesses bool  `json:",omitempty"`
	PeakMemory     int64 `json:",omitempty"`
}

// LimitNames lists the limits that are not enforced, for [MissingLimits].
func LimitNames(memory, swap, cpu, processes, disk bool) string {
	var missing []string
	for i, enforced := range []bool{memory, swap, cpu, processes, disk} {
		if !enforced {
			missing = append(missing, []string{"memory", "swap", "CPU", "processes", "disk"}[i])
		}
	}
	return strings.Join(missing, " or ")
}
