package wire

// Launcher, as the command in a parent's box, starts the guest's own parent. Each of its forks waits for one [Start].
const Launcher = "/launcher"

// Forking is set for a box whose interpreter runs no code, and is forked into new boxes instead.
type Forking struct {
	// RequestFD is a packet socket. Each message is a [ForkRequest] with descriptors: the new box's stream, its socket
	// for files if it has one, and then the files through which it joins its cgroup. The guest answers on that stream, with [Hello] and a pidfd of the box's
	// first process, or else with the reason for its failure.
	RequestFD int
	// CgroupFiles is how many of those files each request has.
	CgroupFiles int
	// Shared are the folders beneath the root that forks have too, read-only.
	Shared []string
}

// ForkRequest asks for a forked box.
type ForkRequest struct {
	// Cgroup is the name of the box's cgroup, if it has one.
	Cgroup string `json:",omitempty"`
	// Files is set if the box has a socket like that of [Setup.FilesFD].
	Files bool `json:",omitempty"`
	// Spare is set if no call is waiting for the box.
	Spare bool `json:",omitempty"`
	// CPUs are the cores to run on.
	CPUs []int `json:",omitempty"`
}
