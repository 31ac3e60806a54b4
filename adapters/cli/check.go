package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// Check is `sandbox check`.
func Check(connect Connect) *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "check whether code would be allowed, without running it",
		ArgsUsage: "(-c CODE | FILE | -)",
		Description: `The exit code is 0 if the code would run, and 126 if not.

Examples:
  sandbox check script.py
  sandbox check report.ipynb
  sandbox check --mode restrictive -l python -c 'import subprocess'`,
		Flags:  sourceFlags(),
		Before: rejectLateFlags,
		Action: func(c *cli.Context) error {
			service, err := connect(c)
			if err != nil {
				return err
			}
			call, err := readCall(c)
			if err != nil {
				return err
			}
			if sourceIsNotebook(c) {
				if _, err := openNotebook(c, &call); err != nil {
					return err
				}
			}
			assessment, err := service.Check(c.Context, call)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				err = PrintJSON(c.App.Writer, assessment)
			} else {
				printAssessment(c.App.Writer, assessment)
			}
			if err == nil && assessment.Verdict != core.Allow {
				return ExitCode(core.ExitDenied)
			}
			return err
		},
	}
}

func printAssessment(w io.Writer, a core.Assessment) {
	fmt.Fprintf(w, "%s (%s, %s mode)\n", a.Verdict, a.Language, a.Mode)
	for _, sentence := range slices.Concat(a.Reasons, a.Warnings) {
		fmt.Fprintln(w, " ", core.Printable(sentence))
	}
	for _, e := range a.SyntaxErrors {
		fmt.Fprintln(w, "syntax error:", core.Printable(e.String()))
	}
	for _, f := range a.Findings {
		place := strings.TrimPrefix(fmt.Sprintf("%s, line %d, column %d", f.File, f.Line, f.Column), ", ")
		fmt.Fprintln(w, "finding:", core.Printable(fmt.Sprintf("%s: %s (%s)", place, f.Symbol, f.Capability)))
	}
}
