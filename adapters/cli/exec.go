package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// displayVariables say how to show text and times. They are all of the user's variables that a command gets unasked.
var displayVariables = strings.Fields(`TERM COLORTERM NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE
	LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME`)

// Exec is `sandbox exec`.
func Exec(connect Connect) *cli.Command {
	return &cli.Command{
		Name:      "exec",
		Usage:     "run a command on a copy of the current project",
		ArgsUsage: "-- COMMAND [ARG...]",
		Description: `The project is the enclosing git work tree, or else the current folder. The command may change anything in its
copy, and the project itself changes only when you apply the changes. The exit code is as for sandbox run.

Examples:
  sandbox exec -- make test
  sandbox exec --apply -- gofmt -w .
  sandbox exec -- bash`,
		Flags: slices.Concat([]cli.Flag{
			&cli.BoolFlag{Name: "apply", Usage: "apply the changes if the command succeeds"},
			&cli.BoolFlag{Name: "allow-protected", Usage: "with --apply, also change files that make your machine run code later, such as .git and .claude"},
			&cli.BoolFlag{Name: "no-tty", Usage: "give the command pipes, even at a terminal"},
			&cli.StringFlag{Name: "timeout", Usage: "stop the command after `TIME`, such as 10m"},
			&cli.StringFlag{Name: "max-output", Usage: "print only the start and end of a stream longer than `SIZE`, once the command has ended"},
			&cli.StringFlag{Name: "environment", Usage: "run in the environment `NAME`, for its hosts or its image"},
			&cli.StringFlag{Name: "session", Usage: "keep the changes and Go's build cache between commands in the session `NAME`"},
			JSONFlag(),
		}, boxFlags()),
		Action: func(c *cli.Context) error { return execute(c, connect) },
	}
}

func execute(c *cli.Context, connect Connect) error {
	call, err := readCommand(c)
	if err != nil {
		return err
	}
	service, err := connect(c)
	if err != nil {
		return err
	}
	streams := newStreams(c)
	streamed := !c.Bool("json") && !c.IsSet("max-output")
	if streamed {
		call.Stdout, call.Stderr = streams.stdout, streams.stderr
	}
	result, err := runAttached(c, service, call, streams, streamed && !c.Bool("no-tty"))
	if err != nil {
		return err
	}

	// A command that was told to stop may exit with 0 and its work half done.
	applying := c.Bool("apply") && result.ChangesID != "" && result.Status == core.StatusOK && c.Err() == nil
	shown := result
	if applying && !c.Bool("json") {
		shown.ChangesID = "" // the changes are listed once they have been applied
	}
	if err := streams.printResult(c, call, shown); err != nil {
		return err
	}
	switch {
	case applying:
		applied, err := requestApply(c, service, core.ChangeCall{ID: result.ChangesID, AllowProtected: c.Bool("allow-protected")})
		if err != nil {
			printChanges(streams.stderr, result)
			return err
		}
		return reportApplied(streams.stderr, applied)
	case c.Bool("apply") && result.ChangesID != "":
		Say(streams.stderr, "nothing was applied, because the command failed or was interrupted")
		if result.ExitCode == 0 {
			return ExitCode(core.ExitCancelled)
		}
	}
	return ExitCode(result.ExitCode)
}

func readCommand(c *cli.Context) (call core.Call, err error) {
	switch {
	case c.Args().First() == "":
		return call, errors.New("no command was given: write one after --, as in `sandbox exec -- make test`")
	case c.Bool("allow-protected") && !c.Bool("apply"):
		return call, errors.New("--allow-protected has no effect without --apply: add that, or leave the flag out")
	}
	call.Caller, call.LocalUser, call.ProjectDir = caller(), true, "."
	call.Language, call.Code = core.ShellLanguage, commandSource(c.Args().Slice())
	call.Environment, call.Session = c.String("environment"), c.String("session")
	if err := readBoxFlags(c, &call); err != nil {
		return call, err
	}
	for _, name := range displayVariables {
		if _, given := call.Env[name]; !given && os.Getenv(name) != "" {
			call.Env[name] = os.Getenv(name)
		}
	}
	err = readLimits(c, &call)
	return call, err
}

// commandSource has the command take the shell's place, so that signals and the exit code are its own.
func commandSource(words []string) string {
	var source strings.Builder
	source.WriteString("exec --")
	for _, word := range words {
		source.WriteString(" " + core.ShellQuote(word))
	}
	return source.String() + "\n"
}
