package core

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// What a hint asks for, where the ceilings allow it: enough for a project's tests.
const (
	projectTimeout = 5 * time.Minute
	projectMemory  = 2 * GiB
	projectDisk    = 1 * GiB
)

// maxHintedCommand keeps a hint within what a client shows its model.
const maxHintedCommand = 6000

// projectHint gives the call that runs a denied shell command in a box, or nothing if the project can't be mounted. It
// quotes the command, so it must not be recorded.
func projectHint(settings Settings, call ToolCall) string {
	command := call.field("command")
	if call.Name != "Bash" || call.Server != nil || strings.TrimSpace(command) == "" || !filepath.IsAbs(call.Cwd) {
		return ""
	}
	for _, folder := range []string{cmp.Or(call.ProjectDir, call.Cwd), call.Cwd} {
		t := &task{settings: settings}
		t.Workdir = path.Clean(pathInBox(call.Cwd))
		if filepath.IsAbs(folder) && t.addMount(Mount{From: folder, Mode: MountEdit}) == nil && t.inMount(t.Workdir) && t.resolveWorkdir() == nil {
			return t.describeProjectCall(folder, command)
		}
	}
	return ""
}

func (t *task) describeProjectCall(folder, command string) string {
	parts := []string{"The command can run there on a private copy of the project, with no network. The session keeps its edits for later commands."}
	if t.settings.writableFolders().contain(t.mounts[0].Source) {
		parts = append(parts, "To write them to the project, pass the result's changes_id to mcp__sandbox__apply_changes.")
	} else {
		parts = append(parts, "The project is not a writable share, so only the user can apply them, with `sandbox changes apply ID`.")
	}
	if t.settings.Mode == CodeOnly {
		parts = append(parts, "This mode denies interpreters, test runners and build tools there too: ask the user to run those.")
	} else {
		parts = append(parts, "If the command starts an interpreter, a test runner or a build tool, a person is asked first.")
	}
	maxMemory, maxDisk := t.settings.Ceilings()
	size := func(usual, wanted, most Size) string { return fmt.Sprintf("%dMiB", max(usual, min(wanted, most))/MiB) }
	limits := t.settings.Limits
	arguments := struct {
		Language string  `json:"language"`
		Code     string  `json:"code,omitempty"`
		Session  string  `json:"session"`
		Mounts   []Mount `json:"mounts"`
		Workdir  string  `json:"workdir"`
		Timeout  float64 `json:"timeout"`
		Memory   string  `json:"memory"`
		Disk     string  `json:"disk"`
	}{
		Language: ShellLanguage, Code: command,
		// One session for each project, not for each conversation, so that they don't add up to the limit.
		Session: fmt.Sprintf("project-%.4x", sha256.Sum256([]byte(t.mounts[0].Source))),
		Mounts:  []Mount{{From: folder, Mode: MountEdit}}, Workdir: t.Workdir,
		Timeout: max(limits.Timeout, min(projectTimeout, t.settings.MaxTimeout)).Seconds(),
		Memory:  size(limits.Memory, projectMemory, maxMemory), Disk: size(limits.Disk, projectDisk, maxDisk),
	}
	lead := "Call mcp__sandbox__run_code with: "
	if len(command) > maxHintedCommand {
		arguments.Code, lead = "", `Call mcp__sandbox__run_code with your command as "code", and with: `
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(arguments) // strings and numbers always encode
	return sentences(append(parts, lead+strings.TrimSpace(text.String()))...)
}
