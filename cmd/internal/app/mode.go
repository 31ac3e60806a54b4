package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	"sandbox/cmd/internal/install"
	"sandbox/cmd/internal/textfile"
	"sandbox/core"
	"sandbox/core/config"
)

func modeCommand() *cli.Command {
	return &cli.Command{
		Name:      "mode",
		Usage:     "show the current mode and its source, or set it in config.toml",
		ArgsUsage: "[permissive | restrictive | code_only]",
		Description: `Running hooks and servers follow at once, unless they were installed with a fixed mode.

Example:
  sandbox mode restrictive`,
		Flags: []cli.Flag{cliadapter.JSONFlag()},
		Action: func(c *cli.Context) error {
			if c.NArg() > 1 {
				return usageError(c, errors.New("give one mode, after any flags"), false)
			}
			source, err := config.Open(overrides(c))
			if err != nil {
				return err
			}
			var wanted core.Mode
			if c.Args().Present() {
				if wanted, err = setMode(source, c.Args().First()); err != nil {
					return err
				}
			}
			return showMode(c, source, wanted)
		},
	}
}

func setMode(source *config.Source, text string) (core.Mode, error) {
	mode, err := core.ParseMode(text)
	if err != nil {
		return "", err
	}
	file, err := readConfig(source)
	if err != nil {
		return "", err
	}
	if file.Text, err = draft(file).WithMode(mode); err != nil {
		return "", err
	}
	return mode, textfile.Save(file)
}

// readConfig refuses a link to a file that has moved. A new file in its place would have none of the user's rules.
func readConfig(source *config.Source) (*textfile.File, error) {
	file, err := textfile.Read(source.Path())
	if err != nil || file.Exists() {
		return file, err
	}
	if target, err := os.Readlink(file.Path); err == nil {
		return nil, fmt.Errorf("%s is a link to %s, which does not exist: restore that file, or remove the link", file.Path, target)
	}
	return file, nil
}

func draft(file *textfile.File) config.Draft {
	return config.Draft{Path: file.Path, Text: file.Text, LineEnd: file.LineEnd}
}

// showMode also says where a mode that has just been set does not apply.
func showMode(c *cli.Context, source *config.Source, wanted core.Mode) error {
	settings, err := source.Settings()
	if err != nil {
		return err
	}
	all, err := install.FixedModes(source.Home())
	if err != nil {
		return err
	}
	fixedModes := []install.FixedMode{}
	for _, fixed := range all {
		// lock_mode overrides a fixed mode.
		if effective, err := source.Detached(fixed.Mode).Settings(); err == nil && effective.ModeSource == "--mode" {
			fixedModes = append(fixedModes, fixed)
		}
	}
	if c.Bool("json") {
		return cliadapter.PrintJSON(c.App.Writer, map[string]any{"mode": settings.Mode, "source": settings.ModeSource, "pins": fixedModes})
	}
	tell(c, "%s (from %s)", settings.Mode, settings.ModeSource)
	if wanted != "" && wanted != settings.Mode {
		tell(c, "%s now says %s, but %s wins over it: remove that, or set lock_mode = true.", source.Path(), wanted, settings.ModeSource)
	}
	for _, fixed := range fixedModes {
		tell(c, "%s stays in %s, which is fixed in %s.", fixed.Client, fixed.Mode, fixed.File)
	}
	if len(fixedModes) > 0 {
		tell(c, "To make a client follow `sandbox mode`, install it again without --mode.")
	}
	hooks, err := install.Hooks(source)
	for _, hook := range hooks {
		if note := cmp.Or(hook.Problem, hook.Advice); note != "" {
			tell(c, "%s", note)
		}
	}
	return err
}
