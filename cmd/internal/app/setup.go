package app

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

func (p *program) setupCommands() []*cli.Command { return []*cli.Command{auditCommand()} }

// noArguments keeps a stray word from hiding the flags after it, which would not be parsed.
func noArguments(c *cli.Context) error {
	if c.Args().Present() {
		return usageError(c, fmt.Errorf("unexpected argument %q", c.Args().First()), false)
	}
	return nil
}
