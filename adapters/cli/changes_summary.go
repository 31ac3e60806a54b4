package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// maxSummarized is how many paths a summary lists.
const maxSummarized = 20

// printChanges sums up what a run did to its edit mounts. It prints nothing if nothing changed.
func printChanges(w io.Writer, result core.Result) {
	if result.ChangesID == "" {
		return
	}
	Say(w, "changes in the box, not yet applied: "+core.CountChanges(result.Changes))
	listChanges(w, result.Changes)
	Say(w, fmt.Sprintf("review them with `sandbox changes show %s`, and apply them with `sandbox changes apply %[1]s`", result.ChangesID))
}

func listChanges(w io.Writer, changes []core.Change) {
	here, _ := os.Getwd() // without it the paths stay absolute
	for _, change := range changes[:min(len(changes), maxSummarized)] {
		name := change.Path
		if inside, err := filepath.Rel(here, name); err == nil && filepath.IsLocal(inside) {
			name = inside
		}
		fmt.Fprintf(w, "  %-8s  %s\n", change.Kind, core.Printable(name))
	}
	if more := len(changes) - maxSummarized; more > 0 {
		fmt.Fprintf(w, "  and %d more\n", more)
	}
}

// requestApply applies a change set as the machine's user, and asks at the terminal if the policy wants that.
func requestApply(c *cli.Context, service core.Service, call core.ChangeCall) (core.ApplyResult, error) {
	changes, err := changeService(service)
	if err != nil {
		return core.ApplyResult{}, err
	}
	call.Caller, call.LocalUser, call.Prompt = caller(), true, promptAtTerminal(service)
	return changes.ApplyChanges(c.Context, call)
}

func reportApplied(w io.Writer, result core.ApplyResult) error {
	listChanges(w, result.Applied)
	Say(w, result.Message)
	return applyExitCode(result)
}

func applyExitCode(result core.ApplyResult) error {
	switch {
	case result.Status == core.StatusCancelled:
		return ExitCode(core.ExitCancelled)
	case result.Status != core.StatusOK || len(result.Protected) > 0:
		return ExitCode(core.ExitDenied)
	}
	return nil
}

func changeService(service core.Service) (core.ChangeService, error) {
	if p, ok := service.(prompting); ok {
		service = p.Service
	}
	changes, ok := service.(core.ChangeService)
	if !ok {
		return nil, core.Errorf(core.ErrUnsuited, "this service keeps no changes: use the one that package system builds")
	}
	return changes, nil
}
