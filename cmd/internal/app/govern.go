package app

import "github.com/urfave/cli/v2"

func (p *program) governCommands() []*cli.Command { return nil }
