package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// maxOutput is the largest --max-output, because the retained output is held in memory.
const maxOutput = 1 * core.GiB

// Run is `sandbox run`.
func Run(connect Connect) *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "run code in a fresh box",
		ArgsUsage: "(-c CODE | FILE | -) [ARG...]",
		Description: `Output streams as it comes, and stdin goes to the program unless the source is -.
A FILE that ends in .ipynb is run cell by cell, in one session.
The exit code is the program's, or 124 for a timeout, 125 for a bad request or a failure of sandbox,
126 for a denial, and 137 if the program ran out of memory.

Examples:
  sandbox run -l python -c 'print(6 * 7)'
  sandbox run --file data.csv --out results analyse.py data.csv
  sandbox run --cases tests --cpu-time 2 solution.py
  sandbox run --out done.ipynb report.ipynb
  echo 'console.log(1)' | sandbox run --json -l js -`,
		Flags: append(slices.Concat(sourceFlags(), caseFlags()),
			&cli.StringFlag{Name: "timeout", Usage: "stop the program after `TIME`, such as 30s"},
			&cli.StringFlag{Name: "cpu-time", Usage: "stop the program once all its processes have used `TIME` of CPU, such as 2s"},
			&cli.StringFlag{Name: "max-output", Usage: "print only the start and end of a stream longer than `SIZE`, once the program has ended"},
			NotEmpty(&cli.StringFlag{Name: "out", Usage: "save figures, and the files that the program made or changed, in `DIR`; for a notebook, this can also be a file named NAME.ipynb", TakesFile: true}),
		),
		Before: rejectUngraded,
		Action: func(c *cli.Context) error { return run(c, connect) },
	}
}

func run(c *cli.Context, connect Connect) error {
	service, err := connect(c)
	if err != nil {
		return err
	}
	call, err := readCall(c)
	if err != nil {
		return err
	}
	if err := readLimits(c, &call); err != nil {
		return err
	}
	streams := newStreams(c)
	if call.Input != nil {
		call.Input = streams.stdin
	}
	if !c.Bool("json") && !c.IsSet("max-output") {
		call.Stdout, call.Stderr = streams.stdout, streams.stderr
	}
	if call.Compare, call.Tolerance = c.String("compare"), c.Float64("tolerance"); c.IsSet("cases") {
		return runCases(c, service, call, streams)
	}
	if sourceIsNotebook(c) {
		return runNotebook(c, service, call, streams)
	}
	out, err := openOutDir(c.String("out"))
	if err != nil {
		return err
	}
	defer out.close()
	// The last expression's value comes with the files.
	call.KeepFiles = c.Bool("json") || call.Session != ""
	out.attach(&call)

	result, err := service.Run(c.Context, call)
	if err != nil {
		return err
	}
	figures, _ := result.FigureFiles()
	if err := errors.Join(streams.printResult(c, call, result), out.finish(result, figures...)); err != nil {
		return err
	}
	return ExitCode(result.ExitCode)
}

func readLimits(c *cli.Context, call *core.Call) error {
	var err error
	if call.Timeout, err = secondsFlag(c, "timeout"); err != nil {
		return err
	}
	if call.CPUTime, err = secondsFlag(c, "cpu-time"); err != nil {
		return err
	}
	if call.Output, err = sizeFlag(c, "max-output"); err != nil {
		return err
	}
	if call.Output > maxOutput {
		return fmt.Errorf("--max-output is over %s: leave it out to get all of the output", maxOutput)
	}
	return nil
}

// secondsFlag gives zero for a flag that is not set.
func secondsFlag(c *cli.Context, name string) (float64, error) {
	if !c.IsSet(name) {
		return 0, nil
	}
	length, err := core.ParseDuration(c.String(name))
	if err != nil {
		return 0, fmt.Errorf("--%s: %w", name, err)
	}
	return length.Seconds(), nil
}

// streams are the program's stdin, stdout and stderr. If one of them fails, the command fails, however the program
// ended.
type streams struct {
	stdin          *checkedStdin
	stdout, stderr *CheckedWriter
}

func newStreams(c *cli.Context) streams {
	return streams{&checkedStdin{reader: c.App.Reader}, NewCheckedWriter("stdout", c.App.Writer), NewCheckedWriter("stderr", c.App.ErrWriter)}
}

func (s streams) err() error { return cmp.Or(s.stdout.Err(), s.stderr.Err(), s.stdin.Err()) }

// printResult prints what the call has not streamed already.
func (s streams) printResult(c *cli.Context, call core.Call, result core.Result) error {
	stdout, stderr := s.stdout, s.stderr
	if c.Bool("json") {
		return cmp.Or(PrintJSON(stdout, result), s.err())
	}
	if call.Stderr == nil && call.CPUTime > 0 && result.CompileOutput != result.Stderr {
		fmt.Fprint(stderr, result.CompileOutput)
	}
	if call.Stdout == nil && result.Stdout != "" {
		fmt.Fprint(stdout, result.Stdout)
	}
	if call.Stderr == nil && result.Stderr != "" {
		fmt.Fprint(stderr, result.Stderr)
	}
	// A failed write cancels the run, so the result's message would name the wrong cause.
	if err := s.err(); err != nil {
		return err
	}
	for _, output := range result.Outputs {
		if output.IsResult && output.MIMEType == "text/plain" {
			fmt.Fprintln(stdout, strings.TrimSuffix(output.Data, "\n"))
		}
	}
	if figures, _ := result.FigureFiles(); len(figures) > 0 && c.String("out") == "" {
		Say(stderr, "a figure was drawn: pass --out DIR to save it")
	}
	// A message that only repeats the exit code is left out, as the interpreter alone would print none.
	if result.Message != "" && result.Message != core.ExitMessage(result.ExitCode) {
		Say(stderr, result.Message)
	}
	printChanges(stderr, result)
	return s.err()
}
