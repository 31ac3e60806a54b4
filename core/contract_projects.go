package core

// Projects knows where a project begins and what its commands need of the host. A project's content is untrusted: it is
// never executed, and it can only choose among folders that are known by other means.
type Projects interface {
	// Find gives the project around a folder, and the folder itself, both with their links resolved.
	Find(dir string) (root, resolvedDir string, err error)
	Tools(query ProjectQuery) ProjectTools
	// Locate gives the folder in which the user's shell would find a command, or nothing.
	Locate(command string) string
	// TrackedFiles lists the relative paths in git's index, if the folder is the top of a work tree.
	TrackedFiles(dir string) []string
}

// ProjectQuery describes a box whose code starts in an edit mount.
type ProjectQuery struct {
	Project HostMount
	// Workdir is a folder of the box, within the project.
	Workdir string
	// Mounts are all of the box's, and Hidden is what they leave out.
	Mounts []HostMount
	Hidden Hidden
	// MayReadHost allows folders beyond the mounts.
	MayReadHost bool
	// Code is the shell's source, if the box will run no other.
	Code string
	// StateDir, if set, is a folder of the box that outlasts the call.
	StateDir string
}

// ProjectTools is what a box gets so that a project's commands work in it.
type ProjectTools struct {
	// GitFolder, if set, is the repository of a linked work tree or a submodule, to be mounted for reading.
	GitFolder string
	// Folders are interpreters and download caches, which a backend that uses the host's toolchains treats like those.
	Folders []ToolFolder
	// PathFirst and PathLast go before and after the box's own PATH.
	PathFirst, PathLast []string
	// Programs has the names of the project's own commands on that PATH.
	Programs  map[string]bool
	Variables map[string]string
	// Seed, if set, is made with the toolchain of SeedLanguage.
	Seed         *Seed
	SeedLanguage string
	// Notes say what the project points to but does not get.
	Notes []string
}

// ToolFolder is a folder of the host's, of which a box can read the given paths.
type ToolFolder struct {
	Dir   string
	Paths []string
	// Variables are set where the box has the folder.
	Variables map[string]string
}
