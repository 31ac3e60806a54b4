package core

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const readOnlyMountAdvice = "Mounts are read-only: write to the working folder, which is " + workFolder + ". To change a copy of a mount, give it the mode edit."

// exitNotExecutable is a shell's exit code for a file that it may not run.
const exitNotExecutable = 126

// adviseReadOnly explains a write that failed, by the paths in the line that reports it.
func (t *task) adviseReadOnly(line string) string {
	paths := t.writtenPaths(line)
	if advice := t.adviseReadOnlyMount(paths); advice != "" {
		return advice
	}
	isElsewhere := func(name string) bool { return !within(name, workFolder) && !t.inMount(name) }
	if !slices.ContainsFunc(paths, isElsewhere) && slices.ContainsFunc(t.box.Mounts, func(mount Mount) bool { return mount.Mode == MountRead }) {
		return readOnlyMountAdvice // the line has no path, or one from a folder that the code has changed to
	}
	writable := "the working folder"
	if slices.ContainsFunc(t.mounts, func(mount HostMount) bool { return mount.Edit }) {
		writable += ", edit mounts"
	}
	return "Only " + writable + ", the home folder and /tmp can be written to. Write results by relative path."
}

// writtenPaths gives the absolute paths in a line about a failed write. Only if it has none may any word be a relative one.
func (t *task) writtenPaths(line string) []string {
	if _, rest, found := strings.Cut(line, ": "); found && path.IsAbs(line) {
		line = rest // the start is the path of the program that complains
	}
	if absolute := slices.DeleteFunc(pathsIn(line, ""), func(name string) bool { return !path.IsAbs(name) }); len(absolute) > 0 {
		return absolute
	}
	return t.pathsIn(line)
}

// adviseReadOnlyMount is empty unless one of the paths is in a read-only mount.
func (t *task) adviseReadOnlyMount(paths []string) string {
	for _, mount := range t.mounts {
		switch {
		case mount.Edit || !slices.ContainsFunc(paths, func(name string) bool { return within(name, mount.Path) }):
		case mount.Source == t.project.GitFolder:
			return fmt.Sprintf("Git's folder %.200q is outside the project, so it can't be changed in the box: apply the changes, and run git outside.", mount.Path)
		default:
			return readOnlyMountAdvice
		}
	}
	return ""
}

// adviseDenied covers the backends on which a write to the wrong place fails for lack of permission.
func (t *task) adviseDenied(line string, outcome Outcome) string {
	switch {
	case outcome.ExitCode == exitNotExecutable:
	case outcome.Backend == "docker":
		return t.adviseReadOnlyMount(t.writtenPaths(line))
	case outcome.Backend != "landlock":
	case slices.ContainsFunc(t.pathsIn(line), func(name string) bool { return within(name, DataFolder) }):
		return noDataFolderAdvice
	case slices.ContainsFunc(t.pathsIn(line), func(name string) bool { return within(name, "/tmp") && !strings.Contains(name, "/sandbox-box-") }):
		return "On the landlock backend, /tmp is closed: use $TMPDIR, and write results by relative path."
	}
	return ""
}
