package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// Languages is `sandbox languages`.
func Languages(connect Connect) *cli.Command {
	return &cli.Command{
		Name:        "languages",
		Usage:       "list the languages and their toolchains, and show what is missing",
		Description: "Example:\n  sandbox languages --json",
		Flags:       []cli.Flag{JSONFlag()},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("unexpected argument %q: see `sandbox languages --help`", c.Args().First())
			}
			service, err := connect(c)
			if err != nil {
				return err
			}
			overview, err := service.Overview(c.Context)
			if err != nil {
				return err
			}
			for _, problem := range overview.PluginProblems {
				Say(c.App.ErrWriter, problem)
			}
			if c.Bool("json") {
				return PrintJSON(c.App.Writer, overview.Languages)
			}
			table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "LANGUAGE\tALIASES\tEXTENSIONS\tTOOLCHAIN")
			for _, l := range overview.Languages {
				toolchain := cmp.Or(l.Problem, strings.TrimSuffix(l.Executable+" ("+l.Version+")", " ()"))
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", l.Name, strings.Join(l.Aliases, " "), strings.Join(l.Extensions, " "), core.Printable(toolchain))
			}
			return table.Flush()
		},
	}
}
