package app

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/cmd/internal/install"
	"sandbox/core"
)

func describeSetup(c *cli.Context, client install.Client, setup *install.Setup) {
	if client.Hooks != "" {
		tell(c, "Hook:   %s %s", setup.Program, strings.Join(setup.Args("hook"), " "))
	}
	tell(c, "Server: %s %s", setup.Program, strings.Join(setup.Args("mcp"), " "))
	for _, variable := range slices.Sorted(maps.Keys(setup.Variables)) {
		if value := setup.Variables[variable]; value != "" {
			tell(c, "        %s=%s", variable, value)
		}
	}
	if client.Hooks != "" && setup.SearchTools {
		tell(c, "Search: Bash is in permissions.deny, which makes Claude Code offer Grep and Glob")
	}
	for _, folder := range c.StringSlice("share") {
		tell(c, "Share:  %s", folder)
	}
	if c.IsSet("output-folder") {
		tell(c, "Output: %s", c.String("output-folder"))
	}
}

// describeMode is given the settings as the client's hook and server will see them.
func describeMode(c *cli.Context, setup *install.Setup, plan *install.Plan, effective core.Settings) {
	switch setup.Mode {
	case "":
		tell(c, "Mode:   %s (from %s); `sandbox mode MODE` changes it", effective.Mode, effective.ModeSource)
	case effective.Mode:
		tell(c, "Mode:   %s, fixed: `sandbox mode` does not change it", setup.Mode)
	default:
		tell(c, "Mode:   %s (from %s), which wins over the fixed %s", effective.Mode, effective.ModeSource, setup.Mode)
	}
	if setup.Mode == "" && plan.PreviousMode != "" {
		tell(c, "The mode was fixed to %s, and no longer is: add --mode %[1]s to keep that.", plan.PreviousMode)
	}
}

// checkRelease only warns. Without the hook an old client would be ungoverned, and an editor may bring a newer one.
func checkRelease(c *cli.Context) {
	release, err := install.FindClaudeCode(c.Context)
	if err != nil {
		tell(c, "%v.", err)
	} else if err := release.Check(); err != nil {
		cliadapter.Say(c.App.ErrWriter, "warning: "+err.Error())
	}
}

func clientNotes(c *cli.Context, client install.Client, plan *install.Plan) (notes []string) {
	if plan.HooksOff {
		notes = append(notes, fmt.Sprintf("No tool is governed while %s sets disableAllHooks: remove that.", client.Hooks))
	}
	if client.Hooks != "" && !plan.HasRule {
		notes = append(notes, fmt.Sprintf("Claude Code will ask before each run. To stop that, add %q to permissions.allow, or install with --allow-run-code.", install.Rule))
	}
	if c.Bool("project") {
		notes = append(notes, "These files hold paths of this machine: keep them out of version control.")
	}
	return notes
}
