package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/adapters/hook"
)

const hookName = "hook"

// hookHeap is the size below which a hook, which lives for milliseconds, collects no garbage.
const hookHeap = 256 << 20

func (p *program) hookCommand() *cli.Command {
	return &cli.Command{
		Name:  hookName,
		Usage: "decide on one of Claude Code's tool calls",
		Description: `Claude Code starts this before each tool call, with a PreToolUse payload on stdin. It prints
nothing to pass the call, and JSON to deny it or have the user asked. Whenever it reaches no
verdict, the exit code is 2, which blocks the call.

Example:
  echo '{"tool_name": "Bash", "tool_input": {"command": "ls"}}' | sandbox hook --mode code_only`,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return usageError(c, fmt.Errorf("unexpected argument %q", c.Args().First()), false)
			}
			sys, err := p.open(c)
			if err != nil {
				return err
			}
			err = hook.Answer(c.Context, sys.Engine, os.Stdin, os.Stdout)
			p.hookAnswered = err == nil
			return err
		},
	}
}

// isHookCommand reports whether a command line is meant for the hook, even one that does not parse or in which a flag has
// lost its value and swallowed the word.
func isHookCommand(app *cli.App, args []string) bool {
	for i := 0; i < len(args); i++ {
		isGlobal := func(flag cli.Flag) bool { return slices.Contains(flag.Names(), strings.TrimLeft(args[i], "-")) }
		switch {
		case strings.HasPrefix(args[i], "-") && slices.ContainsFunc(globalFlags(), isGlobal):
			i++
		case args[i] == "help" || app.Command(args[i]) != nil:
			return args[i] == hookName
		}
	}
	return slices.Contains(args, hookName)
}

// runHook blocks the tool call if answer fails. Go's own exit code for a fatal error blocks it too.
func runHook(answer func() error) int {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(hookHeap)
	// A closed stdout must be an error, not a death by signal.
	signal.Ignore(syscall.SIGPIPE)
	err := answer()
	if err == nil {
		return 0
	}
	cliadapter.Say(os.Stderr, "the tool call is blocked: "+strings.ReplaceAll(err.Error(), "\n", "; "))
	return hook.ExitBlocked
}

// answerHook fails unless the command line led to a verdict.
func (p *program) answerHook(ctx context.Context, app *cli.App, args []string) error {
	// Any other text on stdout would make the client ignore a denial.
	app.Writer = os.Stderr
	err := app.RunContext(ctx, args)
	if err == nil && !p.hookAnswered {
		return errors.New("this command line asks for no verdict: register it as `sandbox hook`")
	}
	return err
}
