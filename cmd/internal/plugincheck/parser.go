package plugincheck

import (
	"context"
	"errors"
	"fmt"

	"sandbox/core"
	"sandbox/core/pluginhost"
	"sandbox/core/sdk"
)

func brokenHello(l *sdk.Language) string { return l.GetHello() + "\n)\n" }

// offersParser reports whether the plugin has the toolchain confirm its syntax errors.
func (c *checker) offersParser(ctx context.Context, l *sdk.Language) (offered bool) {
	// The check of concurrent calls reports a plugin that fails on such source.
	_ = c.withProcess(ctx, func(p *pluginhost.Process) error {
		facts, err := inspect(ctx, p, l, brokenHello(l))
		offered = facts.GetParser() != nil
		return err
	})
	return offered
}

func (c *checker) checkToolchainParser(ctx context.Context, l *sdk.Language) error {
	assessment, err := c.engine.Check(ctx, core.Call{Caller: caller(), Request: core.Request{Language: l.GetName(), Code: brokenHello(l)}})
	if err != nil {
		return fmt.Errorf("could not be tried: %w", err)
	}
	if len(assessment.SyntaxErrors) == 0 {
		return errors.New(`has a parser that does not reject a stray ")": have it print "LINE:COLUMN: MESSAGE" and exit with 65`)
	}
	return nil
}
