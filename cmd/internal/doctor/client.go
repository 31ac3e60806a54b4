package doctor

import (
	"context"
	"errors"
	"os/exec"

	"sandbox/cmd/internal/install"
	"sandbox/core/config"
)

// reportClaudeCode fails an old release only if the hook is installed, as the MCP server works with any.
func (c *checker) reportClaudeCode(ctx context.Context, source *config.Source) {
	hooks, err := install.Hooks(source)
	if err != nil {
		c.report(failed, "hook", err.Error())
	}
	for _, hook := range hooks {
		switch {
		case hook.Problem != "":
			c.report(failed, "hook", hook.Problem)
		case hook.Advice != "":
			c.report("", "hook", hook.Advice)
		default:
			c.report(passed, "hook", "in "+hook.File)
		}
	}
	release, err := install.FindClaudeCode(ctx)
	if err != nil {
		if len(hooks) > 0 || !errors.Is(err, exec.ErrNotFound) {
			c.report("", "claude-code", err.Error())
		}
		return
	}
	switch err := release.Check(); {
	case err == nil:
		c.report(passed, "claude-code", release.Path+" ("+release.Version+")")
	case len(hooks) > 0:
		c.report(failed, "claude-code", err.Error())
	default:
		c.report("", "claude-code", err.Error())
	}
}
