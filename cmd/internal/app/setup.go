package app

import "github.com/urfave/cli/v2"

func (p *program) setupCommands() []*cli.Command { return nil }
