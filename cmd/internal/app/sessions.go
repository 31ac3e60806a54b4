package app

import (
	"github.com/urfave/cli/v2"

	"sandbox/core"
)

func (p *program) sessions(c *cli.Context) (core.Sessions, error) {
	sys, err := p.open(c)
	if err != nil {
		return nil, err
	}
	return sys.Engine.AllSessions()
}
