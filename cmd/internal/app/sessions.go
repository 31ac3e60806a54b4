package app

import (
	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// sessions reaches past the engine, which shows each caller only its own.
func (p *program) sessions(c *cli.Context) (core.Sessions, error) {
	system, err := p.open(c)
	if err != nil {
		return nil, err
	}
	// With a broken config, the expiry would be the default's and not the user's.
	if _, err := system.Config.Load(); err != nil {
		return nil, err
	}
	return system.Engine.Executor, nil
}
