package core

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// missingCommand matches the complaints of Bash, sh and make.
var missingCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m): ([^:\n]+): (?:command )?not found\r?$|^make(?:\[\d+\])?: ([^\s:/]+): No such file or directory`)
})

// explainProject says what a failed command lacked of its project or of the user's machine.
func (e *Engine) explainProject(t *task, outcome Outcome, stderr string) string {
	if outcome.Status != StatusError {
		return ""
	}
	notes := sentences(t.project.Notes...)
	match := missingCommand().FindStringSubmatch(stderr[max(0, len(stderr)-hintWindow):])
	if match == nil || t.ProjectDir == "" {
		return notes
	}
	return sentences(notes, e.adviseCommand(match[1]+match[2], outcome.Backend))
}

func (e *Engine) adviseCommand(name, backend string) string {
	switch {
	case strings.ContainsAny(name, " =") || slices.Contains([]string{"cd", "source", "export"}, name):
		return "The command is one program with its arguments. For a line of shell, write: sandbox exec -- bash -c 'LINE'."
	case backend == "docker":
		return fmt.Sprintf("On docker the box has only the image's programs: name an image that has %.80q, as image under [languages.bash] in config.toml.", name)
	}
	if dir := e.Projects.Locate(name); dir != "" {
		return fmt.Sprintf("Your %.80q is not in the box: run it again with --mount %q, and mount any other folder that it needs.", name, dir)
	}
	return fmt.Sprintf("%.80q is not in the box or on your PATH: install it first, in the project's .venv or node_modules, or for the whole system.", name)
}
