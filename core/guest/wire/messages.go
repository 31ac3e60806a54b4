package wire

import "time"

// Folders beneath a box's root.
const (
	WorkDir    = "work"
	HomeDir    = "home"
	SupportDir = "support"
	OutputsDir = "outputs"
	BuildDir   = "build"
	SeedDir    = "seed"
)

// Who code runs as, where the backend has users of its own.
const (
	UserName = "sandbox"
	UserID   = 1000
)

// Hosts is a box's /etc/hosts. The box has the name of its user.
const Hosts = "127.0.0.1 localhost " + UserName + "\n::1 localhost\n"

// Setup is the guest's one argument, as JSON.
type Setup struct {
	// Root is the folder for the box's own files.
	Root string
	// User is set in a new user namespace. The host then sends one byte once it has mapped the box's user.
	User *User `json:",omitempty"`
	// RootFS, if set, is the file system that the guest builds in its new namespaces.
	RootFS      *RootFS `json:",omitempty"`
	Confinement Confinement
	// FilesFD, if set, is a socket on which the host hands over open files.
	FilesFD int `json:",omitempty"`
	// Disposable is set when Root is a folder on the host, which the guest removes as it ends.
	Disposable bool `json:",omitempty"`
	// Container is set when the Docker daemon made the box.
	Container *Container `json:",omitempty"`
	// Views are the edit mounts, in the request's order.
	Views []View `json:",omitempty"`
	// Forking is set for a parent's box. RootFS and Confinement are then those of its forks.
	Forking *Forking `json:",omitempty"`
}

// User says how the guest becomes the box's user.
type User struct {
	// LeaveRoot is set if the guest starts as the host's root, which a map alone does not change.
	LeaveRoot bool
}

// RootFS is a box's view of the host.
type RootFS struct {
	Entries  []Entry
	DiskSize int64
	CPUs     int
	Mounts   []Mount `json:",omitempty"`
	// WorkAlias, if set, is the path of a link to the working folder.
	WorkAlias string `json:",omitempty"`
	// Awake puts [HomesDir] on the disk, and names the user [AwakeUser].
	Awake bool `json:",omitempty"`
	// PlainProc leaves /proc unmasked, or the kernel would not let a fork mount its own.
	PlainProc bool `json:",omitempty"`
	// RefreshFD is a socket, if there are Mounts. The guest echoes each byte once they show the host's folders as they are now.
	RefreshFD int `json:",omitempty"`
}

// Entry is a host path that a box sees at the same place, read-only.
type Entry struct {
	Path string
	// Link is the target, if the path is a symbolic link.
	Link  string `json:",omitempty"`
	IsDir bool   `json:",omitempty"`
	// At is where the box sees it, if not at Path.
	At string `json:",omitempty"`
	// FD, if set, is a mount of the path that the host cloned, because the box's user can't reach it.
	FD int `json:",omitempty"`
}

// Confinement is what the guest puts on every program that it starts.
type Confinement struct {
	// Processes, if set, becomes RLIMIT_NPROC, which counts all processes of the user in its user namespace.
	Processes int
	// CPUs are the cores to run on. Empty means all.
	CPUs []int `json:",omitempty"`
	// CgroupFDs are "tasks" files of version 1 cgroups to join.
	CgroupFDs []int `json:",omitempty"`
	// WatchedMemory is set when a watchdog enforces this memory limit, rather than the kernel.
	WatchedMemory int64 `json:",omitempty"`
	// SharedHost is set for a box without namespaces, which seccomp must keep from the host's sockets and processes.
	SharedHost bool `json:",omitempty"`
	// MayFork allows the system calls with which a fork makes its box.
	MayFork bool `json:",omitempty"`
	// MaxFileSize, if set, bounds each file.
	MaxFileSize int64 `json:",omitempty"`
	// Readable and Writable are all that Landlock lets programs use.
	Readable, Writable []string
}

// Start starts a process. One runs at a time, while any others are interpreters that are stopped between cells.
type Start struct {
	Command   []string
	Variables map[string]string
	// Dir is where the step starts, if not in the working folder.
	Dir string `json:",omitempty"`
	// Control gives the step a socket as descriptor 3, for control frames.
	Control bool `json:",omitempty"`
	// Nice lowers the step's priority.
	Nice int `json:",omitempty"`
	// Terminal, if set, gives the step a terminal of that size in place of its three pipes. All its output is then stdout.
	Terminal *WindowSize `json:",omitempty"`
}

// Exit says how a step ended, with none of its processes left, or else that its interpreter has answered.
type Exit struct {
	// Answer is the interpreter's message. Code and Signal are not set with it.
	Answer []string `json:",omitempty"`
	// BadDir answers a check of a folder that can't be entered, with the reason.
	BadDir string `json:",omitempty"`
	Code   int
	Signal string `json:",omitempty"`
	// Killed is set if the step was still running when the host asked for its end.
	Killed   bool `json:",omitempty"`
	DiskFull bool `json:",omitempty"`
	CPU      time.Duration
	PeakRSS  int64
	Cgroup   CgroupReport `json:",omitzero"`
	Survey   Survey       `json:",omitzero"`
	// Elapsed is set for a step with a [Clock].
	Elapsed time.Duration `json:",omitempty"`
}

// GuestThreads is the room above the process limit for the guest's own threads. It usually has half as many.
const GuestThreads = 16
