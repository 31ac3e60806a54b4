package wire

// Container is what is left for the guest to do in a box that the Docker daemon made.
type Container struct {
	// Links are made beneath the box's root, by name. The root is a tmpfs, which hides what the image has there.
	Links map[string]string `json:",omitempty"`
	CPUs  int
}

// TmpDir is the folder beneath a container's root that its /tmp leads to.
const TmpDir = "tmp"

// CgroupReport is what a container's cgroup counted since the last step ended. The host can't see it for itself.
type CgroupReport struct {
	OutOfMemory    bool  `json:",omitempty"`
	OutOfProcesses bool  `json:",omitempty"`
	PeakMemory     int64 `json:",omitempty"`
}
