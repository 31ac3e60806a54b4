package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// onlyArgument gives a command's one argument, and sets the switches that follow it, at which the parser has stopped.
func onlyArgument(c *cli.Context) (argument string, ok bool) {
	for _, word := range c.Args().Tail() {
		name := strings.TrimLeft(word, "-")
		isSwitch := slices.ContainsFunc(c.Command.Flags, func(flag cli.Flag) bool {
			_, isBool := flag.(*cli.BoolFlag)
			return isBool && flag != cli.HelpFlag && slices.Contains(flag.Names(), name)
		})
		if name == word || !isSwitch || c.Set(name, "true") != nil {
			return "", false
		}
	}
	return c.Args().First(), c.Args().Present()
}
