package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"sandbox/cmd/internal/install"
	"sandbox/core"
	"sandbox/core/system"
)

// finishInstall does what the first calls would otherwise wait for, and shows that Desktop's entry works.
func finishInstall(c *cli.Context, client install.Client) error {
	sys, err := openSystem(overrides(c))
	if err != nil {
		return err
	}
	defer sys.Close()
	if client.IsDesktop() {
		if err := tryDesktop(c, client, sys); err != nil {
			advice := "Then run this command again"
			if overrides(c).Backend != "" {
				advice = "Or run this command again without --backend, to let sandbox choose one"
			}
			return fmt.Errorf("the server is in Claude Desktop's settings, but can't run code yet: %w. %s", err, advice)
		}
	}
	if err := sys.Prepare(c.Context); err != nil {
		tell(c, "Not every language is ready: %v", err)
	}
	return c.Err()
}

func tryDesktop(c *cli.Context, client install.Client, sys *system.System) error {
	overview, err := sys.Engine.Overview(c.Context)
	if err != nil {
		return err
	}
	// Python is what Claude writes most, so its image is the one worth pulling now.
	rank := func(l core.LanguageStatus) int {
		return -slices.Index([]string{"bash", "javascript", "python"}, l.Name)
	}
	usable := slices.DeleteFunc(overview.Languages, func(l core.LanguageStatus) bool { return l.Problem != "" })
	if len(usable) == 0 {
		return errors.New(cmp.Or(overview.Backend.Problem, "no language has a toolchain: install Python"))
	}
	name := slices.MinFunc(usable, func(a, b core.LanguageStatus) int { return rank(a) - rank(b) }).Name
	language, err := sys.Engine.Languages.Lookup(c.Context, name)
	if err != nil {
		return err
	}
	backend, err := install.TryDesktop(c.Context, client, language.Describe(), c.App.ErrWriter)
	switch {
	case errors.Is(err, install.ErrNotAllowed):
		tell(c, "Test:   the server starts as Claude Desktop starts it, but ran no code, because %v", err)
	case err != nil:
		return err
	default:
		tell(c, "Test:   started as Claude Desktop starts it, the server ran %s on the %s backend", name, backend)
	}
	return nil
}
