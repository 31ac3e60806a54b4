package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/cmd/internal/plugincheck"
	"sandbox/cmd/internal/scaffold"
	"sandbox/core"
)

func (p *program) pluginCommand() *cli.Command {
	return &cli.Command{
		Name:        "plugin",
		Usage:       "list, write and test language plugins",
		Description: "Example:\n  sandbox plugin list",
		Action:      unknownCommand,
		Subcommands: []*cli.Command{{
			Name:        "list",
			Usage:       "show each plugin with its version, languages, path and health",
			Description: "Example:\n  sandbox plugin list --json",
			Flags:       []cli.Flag{cliadapter.JSONFlag()},
			Before:      noArguments,
			Action:      p.listPlugins,
		}, {
			Name:        "new",
			Usage:       "write a working plugin in Go, with a test, in a new folder",
			ArgsUsage:   "NAME",
			Description: "Example:\n  sandbox plugin new perl",
			Before:      oneArgument,
			Action:      newPlugin,
		}, {
			Name:      "test",
			Usage:     "check that an executable follows the plugin protocol, and say what to fix",
			ArgsUsage: "PATH",
			Description: `The plugin itself runs unconfined, as you. The exit code is 1 if a check failed.

Example:
  sandbox plugin test ./sandbox-plugin-perl`,
			Before: oneArgument,
			Action: p.testPlugin,
		}},
	}
}

func oneArgument(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, errors.New("give one "+c.Command.ArgsUsage+", after any flags"), false)
	}
	return nil
}

func newPlugin(c *cli.Context) error {
	dir, err := scaffold.Write(c.Args().First())
	if err != nil {
		return err
	}
	tell(c, "Wrote %s. Edit its main.go, then run:", dir)
	tell(c, "  cd %s && go test && go build && sandbox plugin test ./%[1]s", dir)
	return nil
}

func (p *program) testPlugin(c *cli.Context) error {
	sys, err := p.open(c)
	if err != nil {
		return err
	}
	passed, err := plugincheck.Run(c.Context, c.App.Writer, sys, c.Args().First())
	if err == nil && !passed {
		return cliadapter.ExitCode(1)
	}
	return err
}

type pluginRow struct {
	Name      string   `json:"name"`
	Version   string   `json:"version"`
	Languages []string `json:"languages"`
	Path      string   `json:"path"`
	Healthy   bool     `json:"healthy"`
	Problem   string   `json:"problem,omitempty"`
}

func (p *program) listPlugins(c *cli.Context) error {
	sys, err := p.open(c)
	if err != nil {
		return err
	}
	statuses, err := sys.Plugins.CheckAll(c.Context)
	if err != nil {
		return err
	}
	rows := make([]pluginRow, len(statuses))
	for i, s := range statuses {
		rows[i] = pluginRow{Name: s.Name, Version: s.Version, Languages: append([]string{}, s.Languages...), Path: s.Path, Healthy: s.Err == nil}
		if s.Err != nil {
			rows[i].Problem = s.Err.Error()
		}
	}
	slices.SortStableFunc(rows, func(a, b pluginRow) int { return strings.Compare(a.Name, b.Name) })
	if c.Bool("json") {
		return cliadapter.PrintJSON(c.App.Writer, rows)
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PLUGIN\tVERSION\tLANGUAGES\tPATH\tHEALTH")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", core.Printable(row.Name), cmp.Or(row.Version, "-"), cmp.Or(strings.Join(row.Languages, " "), "-"),
			core.Printable(row.Path), core.Printable(cmp.Or(row.Problem, "ok")))
	}
	return table.Flush()
}
