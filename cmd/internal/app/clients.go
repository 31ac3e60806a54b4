package app

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"sandbox/cmd/internal/install"
	"sandbox/cmd/internal/textfile"
	"sandbox/core/config"
)

type clientAction func(*cli.Context, install.Client, *config.Source) error

// clientsCommand makes a command with a subcommand for each client, so that flags may follow the client's name.
func clientsCommand(name, usage, description string, action clientAction, flags []cli.Flag, codeFlags ...cli.Flag) *cli.Command {
	flags = append(flags, &cli.BoolFlag{Name: "dry-run", Usage: "say what would change, and change nothing"})
	project := &cli.BoolFlag{Name: "project", Usage: "only for the project in the current folder"}
	client := func(name, usage string, find func() (install.Client, error), flags []cli.Flag) *cli.Command {
		return &cli.Command{Name: name, Usage: usage, Description: description, Flags: flags, Action: func(c *cli.Context) error {
			if err := noArguments(c); err != nil {
				return err
			}
			if c.Bool("project") {
				find = install.ClaudeCodeProject
			}
			client, err := find()
			if err != nil {
				return fmt.Errorf("can't find the settings of %s (%w): set HOME, and start in a folder that exists", name, err)
			}
			source, err := config.Open(overrides(c))
			if err != nil {
				return err
			}
			return action(c, client, source)
		}}
	}
	return &cli.Command{
		Name: name, Usage: usage, Description: description,
		Subcommands: []*cli.Command{
			client("claude-code", "the MCP server, and the hook that governs all tools", install.ClaudeCode, slices.Concat(flags, codeFlags, []cli.Flag{project})),
			client("claude-desktop", "the MCP server", install.ClaudeDesktop, slices.Clone(flags)),
		},
		Action: func(*cli.Context) error {
			return fmt.Errorf("name a client: `sandbox %s claude-code` or `sandbox %[1]s claude-desktop`", name)
		},
	}
}

func uninstallCommand() *cli.Command {
	return clientsCommand("uninstall", "take sandbox out of a client's settings", `Config, shares and the audit log stay.

Example:
  sandbox uninstall claude-code --project`, func(c *cli.Context, client install.Client, source *config.Source) error {
		plan, err := install.Uninstall(client, source.Home())
		if err == nil {
			err = applyPlan(c, plan)
		}
		if err != nil {
			return err
		}
		if plan.HasRule {
			tell(c, "The rule %q stays in %s: sandbox has no record of adding it.", install.Rule, client.Hooks)
		}
		conclude(c, client, plan, "is not in")
		return nil
	}, nil)
}

// applyPlan writes the changes, unless this is a dry run, and reports what happens to each file.
func applyPlan(c *cli.Context, plan *install.Plan) error {
	create, update, remove := "Would create", "Would update", "Would remove"
	if !c.Bool("dry-run") {
		if err := plan.Apply(); err != nil {
			return err
		}
		create, update, remove = "Created", "Updated", "Removed"
	}
	for _, file := range plan.Files {
		switch {
		case !file.Changed():
			tell(c, "No change to %s", file.Path)
		case file.Remove:
			tell(c, "%s %s, which sandbox had made and which held nothing else", remove, file.Path)
		case !file.Exists():
			tell(c, "%s %s", create, file.Path)
		case file.Backup == "":
			tell(c, "%s %s", update, file.Path)
		default:
			tell(c, "%s %s (backup: %s)", update, file.Path, file.Backup)
		}
	}
	return nil
}

// conclude is the last line of a command that has succeeded. State is "is in" or "is not in".
func conclude(c *cli.Context, client install.Client, plan *install.Plan, state string) {
	if c.Bool("dry-run") {
		return
	}
	next := ""
	if slices.ContainsFunc(plan.Files, (*textfile.File).Changed) {
		next = " Quit " + client.Title() + " and start it again for this to take effect."
	}
	tell(c, "Done: sandbox %s %s's settings.%s", state, client.Title(), next)
}
