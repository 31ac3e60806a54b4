package doctor

import (
	"context"
	"errors"
	"os/exec"

	"sandbox/cmd/internal/install"
	"sandbox/core/config"
)

// reportClaudeCode fails an old release only if the hook is installed, as the MCP server works with any.
func (e *examination) reportClaudeCode(ctx context.Context, source *config.Source) {
	hooks, err := install.Hooks(source)
	if err != nil {
		e.report(failed, "hook", err.Error())
	}
	for _, hook := range hooks {
		switch {
		case hook.Problem != "":
			e.report(failed, "hook", hook.Problem)
		case hook.Advice != "":
			e.report("", "hook", hook.Advice)
		default:
			e.report(passed, "hook", "in "+hook.File)
		}
	}
	release, err := install.FindClaudeCode(ctx)
	if err != nil {
		if len(hooks) > 0 || !errors.Is(err, exec.ErrNotFound) {
			e.report("", "claude-code", err.Error())
		}
		return
	}
	switch err := release.Check(); {
	case err == nil:
		e.report(passed, "claude-code", release.Path+" ("+release.Version+")")
	case len(hooks) > 0:
		e.report(failed, "claude-code", err.Error())
	default:
		e.report("", "claude-code", err.Error())
	}
}
