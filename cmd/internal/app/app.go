// Package app is the sandbox command line: it puts the front ends and the administration commands together.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/core"
	"sandbox/core/config"
	"sandbox/core/system"
)

// version is set by the linker in a release.
var version = "dev"

// program is one invocation. Its system is made on first use and closed at the end.
type program struct {
	sys *system.System
	// hookAnswered is true once the hook has given its verdict.
	hookAnswered bool
}

// Main runs a command line and gives the exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	p := &program{}
	app := p.app()
	if isHookCommand(app, args[1:]) {
		return runHook(func() error { return p.answerHook(ctx, app, args) })
	}
	if in, ok := bareHookInput(args[1:]); ok {
		return runHook(func() error { return refuseOldClient(ctx, in) })
	}
	// The first signal winds the work down; a second one ends the process.
	context.AfterFunc(ctx, stop)
	// A closed stdout must fail a write, not kill the process before it has recorded the run's outcome.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	defer p.close()

	stdout := cliadapter.NewCheckedWriter("stdout", os.Stdout)
	app.Writer = stdout
	err := app.RunContext(ctx, args)
	if code, ok := errors.AsType[cliadapter.ExitCode](err); ok || err == nil {
		// If the output was lost, the command fails whatever its own exit code.
		if err = stdout.Err(); err == nil {
			return int(code)
		}
	}
	cliadapter.Say(os.Stderr, err.Error())
	return core.ExitFailure
}

func (p *program) app() *cli.App {
	app := &cli.App{
		Name:        "sandbox",
		Usage:       "run untrusted code in fresh, isolated boxes",
		Description: "Examples:\n  sandbox run -l python -c 'print(6 * 7)'\n  sandbox doctor",
		Version:     version,
		Commands: slices.Concat(
			[]*cli.Command{cliadapter.Run(cliadapter.Prompting(p.service)), cliadapter.Exec(cliadapter.Prompting(p.service)), cliadapter.Check(p.service), cliadapter.Languages(p.service), cliadapter.Sessions(p.sessions), p.mcpCommand(), p.doctorCommand(), p.imageCommand(), p.pluginCommand()},
			[]*cli.Command{p.serveCommand(), p.tokenCommand(), cliadapter.Changes(p.service)},
			p.policyCommands(), p.setupCommands(),
		),
		Flags:                     globalFlags(),
		Action:                    unknownCommand,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	prepare(app.Commands)
	return app
}

// prepare gives every command the global flags and one-line errors.
func prepare(commands []*cli.Command) {
	for _, command := range commands {
		command.Flags = append(command.Flags, globalFlags()...)
		command.OnUsageError = usageError
		// Otherwise a script named "help" could not be run.
		command.HideHelpCommand = true
		prepare(command.Subcommands)
	}
}

func globalFlags() []cli.Flag {
	return []cli.Flag{
		cliadapter.NotEmpty(&cli.StringFlag{Name: "mode", Usage: "decide what may run by `MODE`: permissive, restrictive or code_only"}),
		cliadapter.NotEmpty(&cli.StringFlag{Name: "backend", Usage: "make boxes with `BACKEND`: " + system.BackendNames}),
		cliadapter.NotEmpty(&cli.StringFlag{Name: "home", Usage: "keep config and state in `DIR` (default: $SANDBOX_HOME, or ~/.sandbox)", TakesFile: true}),
	}
}

// overrides reads the global flags, which may stand before or after a command's name.
func overrides(c *cli.Context) config.Overrides {
	value := func(name string) string {
		for _, level := range c.Lineage() {
			if level.App != nil && level.String(name) != "" {
				return level.String(name)
			}
		}
		return ""
	}
	return config.Overrides{Home: value("home"), Mode: value("mode"), Backend: value("backend")}
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w: see `%s --help`", err, c.Command.HelpName)
}

func unknownCommand(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("unknown command %q: see `%s --help`", c.Args().First(), c.Command.HelpName)
	}
	if c.Command.Name != c.App.Name {
		return cli.ShowSubcommandHelp(c)
	}
	return cli.ShowAppHelp(c)
}

func (p *program) service(c *cli.Context) (core.Service, error) {
	delayFirstCollection()
	sys, err := p.open(c)
	if err != nil {
		return nil, err
	}
	sys.Warm()
	recoverChanges(c, sys)
	return sys.Service(), nil
}

func (p *program) close() {
	if p.sys != nil {
		p.sys.Close()
	}
}
