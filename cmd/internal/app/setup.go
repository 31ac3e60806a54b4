package app

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

func (p *program) setupCommands() []*cli.Command {
	return []*cli.Command{p.workerCommand(), completionCommand(), installCommand(), uninstallCommand(), modeCommand(), auditCommand()}
}

// tell prints a line that may quote paths or other text from outside. [Main] reports a write that failed.
func tell(c *cli.Context, format string, args ...any) {
	fmt.Fprintln(c.App.Writer, core.Printable(fmt.Sprintf(format, args...)))
}

// noArguments keeps a stray word from hiding the flags after it, which would not be parsed.
func noArguments(c *cli.Context) error {
	if c.Args().Present() {
		return usageError(c, fmt.Errorf("unexpected argument %q", c.Args().First()), false)
	}
	return nil
}
