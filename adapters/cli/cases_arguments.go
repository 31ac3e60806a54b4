package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// rejectUngraded rejects what follows the source if it was plainly meant for grading, and would only reach the program as
// arguments. "--" before the source says that they are the program's.
func rejectUngraded(c *cli.Context) error {
	typed, source, args := c.Lineage()[1].Args().Slice(), c.Args().First(), c.Args().Tail()
	if before := len(typed) - c.NArg() - 1; c.IsSet("code") || before >= 0 && typed[before] == "--" {
		return nil
	}
	// A path of the host's means something to a program only if its box is given files.
	hasFiles := slices.ContainsFunc([]string{"file", "mount", "session"}, c.IsSet)
	escape := fmt.Sprintf("If it is an argument for the program, put -- before %s", source)
	for i, arg := range args {
		name, dir, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			dir = args[i+1]
		}
		if name == "--cases" && !c.IsSet("cases") && !hasFiles && hasCases(dir) {
			return fmt.Errorf("--cases after the source would grade nothing: put it before %s. %s", source, escape)
		}
		if !c.IsSet("cases") || slices.Contains(c.StringSlice("file"), arg) || hasFiles && filepath.Ext(arg) != filepath.Ext(source) {
			continue
		}
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			return fmt.Errorf("--cases grades one program, so %s would not be graded: run the command for each, or add it with --file if it is a part of %s. %s", arg, source, escape)
		}
	}
	return nil
}

func hasCases(dir string) bool {
	_, err := findCases(dir)
	return err == nil
}
