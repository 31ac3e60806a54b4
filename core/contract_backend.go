package core

import (
	"context"
	"io"
	"slices"
)

// Backend makes boxes. It is safe for concurrent use.
type Backend interface {
	Name() string
	// Probe tries the backend out, and says how it would enforce each limit. An error names the cause and the fix.
	Probe(ctx context.Context, resources Resources) ([]Enforcement, error)
	// Toolchain finds what would run the language in this backend's boxes. It fetches nothing: a [Fetcher] that
	// would have to gives [ErrNotReady].
	Toolchain(ctx context.Context, language *Description, environment Environment) (Toolchain, error)
	// Start makes a box and returns once its guest answers. The box outlives the context.
	Start(ctx context.Context, spec BoxSpec) (Box, error)
}

// Toolchain is a language's programs, as found.
type Toolchain struct {
	Executable string
	Version    string
	// Paths are the host's files and folders that the executable needs.
	Paths []string
	// Variables are for every program in a box that has the toolchain.
	Variables map[string]string
	// Image holds the toolchain, where it is not the host's.
	Image string
	// Identity differs for toolchains that could not share what one of them built.
	Identity string
}

// Fetcher is a [Backend] whose toolchains may have to be downloaded.
type Fetcher interface {
	// Fetch is Toolchain, but gets what is missing, which can take minutes.
	Fetch(ctx context.Context, language *Description, environment Environment) (Toolchain, error)
}

// Forker is a [Backend] that can make a box by forking the interpreter of another.
type Forker interface {
	// Fork takes a box that was started with [BoxSpec.Forks], and whose interpreter is ready. The new box has the same spec,
	// and that interpreter as its only process. It ends with the parent's box, but not with the parent.
	// A spare box is one that no call is waiting for.
	Fork(ctx context.Context, parent Box, spare bool) (Box, error)
}

// ForkSpec says what forked boxes get of their parent's.
type ForkSpec struct {
	// Shared are folders beneath the box's root, which forks have read-only, as they have the layers.
	Shared []string
	// Launches is set if the parent is the guest's launcher, whose forks each execute one program.
	Launches bool
}

// BoxSpec is what a box is made of.
type BoxSpec struct {
	Toolchain Toolchain
	Resources Resources
	Layers    []Layer
	Mounts    []HostMount
	Hidden    Hidden
	// Companions are further toolchains that the box has, after Toolchain on its PATH.
	Companions []Toolchain
	// Loopback is true when the guest must be able to listen on a loopback that is the box's alone.
	Loopback bool
	// Awake is true for the box of an awake session, which has a writable /home and the user [AwakeUser].
	Awake bool
	// Forks is set for a box of a [Forker] that runs no code, and has its interpreter forked instead.
	Forks *ForkSpec
}

// DataFolder is a second name for the working folder, because models expect their files there.
const DataFolder = "/mnt/data"

// HasDataFolder reports whether the mounts leave room for [DataFolder].
func HasDataFolder(mounts []HostMount) bool {
	return !slices.ContainsFunc(mounts, func(mount HostMount) bool { return within(mount.Path, DataFolder) || within(DataFolder, mount.Path) })
}

// Layer is a folder on the host that a box gets read-only. Its content never changes.
type Layer struct {
	// Key names the content.
	Key string
	Dir string
	// Name is the folder beneath the box's root at which it appears.
	Name string
}

// Box is an isolated place with a guest in it. Reading and writing talk to the guest. Close destroys the box with
// all that runs in it; it may be called more than once, from any goroutine.
type Box interface {
	io.ReadWriteCloser
	// Root is the folder that holds the box's own files, as code sees it.
	Root() string
	// Variables are the ones that depend on the backend, such as PATH.
	Variables() map[string]string
	// Meter watches the box until stop is called. Where the kernel does not enforce a limit, it calls exceeded.
	Meter(exceeded func()) (stop func() Usage)
}

// Usage is what a box used while it was metered.
type Usage struct {
	// PeakMemory is zero where the backend can't tell.
	PeakMemory     Size
	OutOfMemory    bool
	OutOfProcesses bool
	OutOfDisk      bool
	// OutOfCPU says that a timeout was for the job's CPUTime.
	OutOfCPU bool `json:",omitempty"`
	// Unmetered says why the box could not be watched, if it was stopped for that.
	Unmetered string `json:"-"`
}
