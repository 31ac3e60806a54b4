package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// maxOutput bounds --max-output, since what is kept is kept in memory.
const maxOutput = 1 * core.GiB

// Run is `sandbox run`.
func Run(connect Connect) *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "run code in a fresh box",
		ArgsUsage: "(-c CODE | FILE | -) [ARG...]",
		Description: `Output streams as it comes, and stdin goes to the program unless the source is -.
The exit code is the program's, or 124 timeout, 125 bad request or failure, 126 denied, 137 out of memory.

Examples:
  sandbox run -l python -c 'print(6 * 7)'
  sandbox run --file data.csv --out results analyse.py data.csv
  echo 'console.log(1)' | sandbox run --json -l js -`,
		Flags: append(sourceFlags(),
			&cli.StringFlag{Name: "timeout", Usage: "stop the program after `TIME`, such as 30s"},
			&cli.StringFlag{Name: "memory", Usage: "stop the program past `SIZE` of memory, such as 512MiB"},
			&cli.StringFlag{Name: "max-output", Usage: "print only the start and end of a stream longer than `SIZE`, once the program has ended"},
			&cli.StringFlag{Name: "out", Usage: "save the files that the program made or changed in `DIR`", TakesFile: true},
		),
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
	out, err := openOutDir(c.String("out"))
	if err != nil {
		return err
	}
	asJSON := c.Bool("json")
	streaming := !asJSON && !c.IsSet("max-output")
	if streaming {
		call.Stdout, call.Stderr = c.App.Writer, c.App.ErrWriter
	}
	call.KeepFiles = asJSON || out != nil

	result, err := service.Run(c.Context, call)
	if err != nil {
		return err
	}
	if asJSON {
		err = PrintJSON(c.App.Writer, result)
	} else {
		err = printResult(c.App, result, streaming)
	}
	if out != nil {
		err = errors.Join(err, out.save(result.Files))
	}
	if err != nil {
		return err
	}
	return ExitCode(result.ExitCode)
}

func readLimits(c *cli.Context, call *core.Call) error {
	if c.IsSet("timeout") {
		timeout, err := core.ParseDuration(c.String("timeout"))
		if err != nil {
			return fmt.Errorf("--timeout: %w", err)
		}
		call.Timeout = timeout.Seconds()
	}
	for flag, size := range map[string]*core.Size{"memory": &call.Memory, "max-output": &call.Output} {
		var err error
		if !c.IsSet(flag) {
			continue
		}
		if *size, err = core.ParseSize(c.String(flag)); err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
	}
	if call.Output > maxOutput {
		return fmt.Errorf("--max-output is over %s: leave it out to get all of the output", maxOutput)
	}
	return nil
}

func printResult(app *cli.App, result core.Result, streamed bool) error {
	if !streamed {
		if _, err := io.WriteString(app.Writer, result.Stdout); err != nil {
			return err
		}
		fmt.Fprint(app.ErrWriter, result.Stderr)
	}
	// The exit code says that much already, and a bare interpreter would add nothing.
	if result.Message != "" && result.Message != core.ExitMessage(result.ExitCode) {
		Say(app.ErrWriter, result.Message)
	}
	return nil
}
