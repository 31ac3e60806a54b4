package app

import (
	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/cmd/internal/doctor"
	"sandbox/core/system"
)

func (p *program) doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "try the sandbox out, and report which protections are enforced and how to fix the rest",
		Description: `Runs a program in each language, and one that tries to reach a canary file, a loopback
listener and a variable of the host's. The exit code is 1 if anything failed.

Example:
  sandbox doctor --backend native`,
		Flags:  natsFlags("check the workers on NATS at `URL`, in place of this machine"),
		Before: noArguments,
		Action: func(c *cli.Context) error {
			sys, err := p.open(c, func(o *system.Options) { o.SystemdScope = true })
			if err != nil {
				return err
			}
			if err := useWorkers(c, sys); err != nil {
				return err
			}
			if !doctor.Run(c.Context, c.App.Writer, sys) {
				return cliadapter.ExitCode(1)
			}
			return nil
		},
	}
}
