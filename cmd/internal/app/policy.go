package app

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/adapters/hook"
	"sandbox/core"
	"sandbox/core/opa"
)

func (p *program) policyCommands() []*cli.Command {
	return []*cli.Command{p.hookCommand(), cliadapter.Approvals(p.service), {
		Name:        "policy",
		Usage:       "test your own policies, and see how a call is decided",
		Description: "Your policies are the .rego files in $SANDBOX_HOME/policies.\n\nExample:\n  sandbox policy explain --tool Bash",
		Subcommands: []*cli.Command{p.policyTestCommand(), cliadapter.Explain(p.explainer, hook.ReadCall)},
		Action:      unknownCommand,
	}}
}

func (p *program) explainer(c *cli.Context) (cliadapter.Explainer, error) {
	sys, err := p.open(c)
	if err != nil {
		return nil, err
	}
	return sys.Engine, nil
}

func (p *program) policyTestCommand() *cli.Command {
	return &cli.Command{
		Name:      "test",
		Usage:     "check your policies and run their Rego tests",
		ArgsUsage: "[DIR]",
		Description: `DIR is $SANDBOX_HOME/policies unless given, so a draft can be tried before it governs anything.
The exit code is 1 if a test failed.

Example:
  sandbox policy test`,
		Action: func(c *cli.Context) error {
			if c.NArg() > 1 {
				return usageError(c, fmt.Errorf("unexpected argument %q", c.Args().Get(1)), false)
			}
			sys, err := p.open(c)
			if err != nil {
				return err
			}
			folder := sys.UserPolicies
			if c.Args().Present() {
				folder = opa.NewFolder(c.Args().First())
			}
			results, err := folder.Test(c.Context)
			if err == nil && !reportTests(c.App.Writer, results) {
				return cliadapter.ExitCode(1)
			}
			return err
		},
	}
}

// reportTests prints the results, and returns false if a test failed.
func reportTests(w io.Writer, results []opa.TestResult) bool {
	counts := map[string]int{}
	for _, result := range results {
		mark, details := "ok", ""
		switch {
		case result.Failed:
			mark, details = "FAILED", result.Printed
		case result.Skipped:
			mark = "skipped"
		}
		if result.Problem != nil {
			details += result.Problem.Error()
		}
		counts[mark]++
		fmt.Fprintf(w, "%-8s%s\n", mark, core.Printable(result.Place+" "+result.Name))
		for line := range strings.Lines(details) {
			fmt.Fprintf(w, "%-8s%s\n", "", core.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
	fmt.Fprintf(w, "%d passed, %d failed, %d skipped\n", counts["ok"], counts["FAILED"], counts["skipped"])
	return counts["FAILED"] == 0
}
