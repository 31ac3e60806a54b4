package plugincheck

import (
	"context"
	"errors"
	"fmt"
	"strings"

	cliadapter "sandbox/adapters/cli"
	"sandbox/core"
	"sandbox/core/sdk"
)

func caller() core.Caller { return core.Caller{Frontend: "plugin", Name: cliadapter.UserName()} }

// runHello runs the hello program through the engine, so it is confined and recorded like all code.
func (c *checker) runHello(ctx context.Context, l *sdk.Language, session string) error {
	result, err := c.engine.Run(ctx, core.Call{Caller: caller(), Request: core.Request{Language: l.GetName(), Code: l.GetHello(), Session: session}})
	switch {
	case err != nil:
		return fmt.Errorf("could not be tried: %w", err)
	case result.Status != core.StatusOK:
		return fmt.Errorf("has a hello that ends as %s, with exit code %d and stderr %.300q: check its steps, and that locate_args prints every path that the toolchain reads",
			result.Status, result.ExitCode, strings.TrimSpace(result.Stderr))
	case result.Stdout != "hello\n":
		return fmt.Errorf(`has a hello that printed %.80q: it must print "hello" and a line feed`, result.Stdout)
	case result.VariablesLost:
		return errors.New(`lost its interpreter between cells: answer each cell with "done", and wait for the next`)
	}
	return nil
}

func (c *checker) runCells(ctx context.Context, l *sdk.Language) error {
	session := "plugin-test-" + core.NewID()
	defer func() { _ = c.engine.CloseSession(context.WithoutCancel(ctx), caller(), session) }() // it may never have opened
	for range 2 {
		if err := c.runHello(ctx, l, session); err != nil {
			return err
		}
	}
	return nil
}
