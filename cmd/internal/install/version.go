package install

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"time"

	"golang.org/x/mod/semver"
)

// MinClaudeCode is the first release that passes a hook its arguments.
const MinClaudeCode = "2.1.139"

// versionTimeout bounds `claude --version`.
const versionTimeout = 15 * time.Second

// Release is the Claude Code on PATH.
type Release struct{ Path, Version string }

// FindClaudeCode asks the `claude` on PATH for its version. If there is none, the error is [exec.ErrNotFound].
func FindClaudeCode(ctx context.Context) (Release, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "claude", "--version")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err == nil {
		if match := regexp.MustCompile(`(?m)^(\d+\.\d+\.\d+)\S* \(Claude Code\)`).FindSubmatch(out); match != nil {
			return Release{Path: cmd.Path, Version: string(match[1])}, nil
		}
		err = fmt.Errorf("it printed %.80q", out)
	}
	return Release{}, fmt.Errorf("`claude --version` gave no version (%w): check that Claude Code is %s or later", err, MinClaudeCode)
}

// Check refuses a release that is too old for the hook.
func (r Release) Check() error {
	if semver.Compare("v"+r.Version, "v"+MinClaudeCode) < 0 {
		return fmt.Errorf("%s is Claude Code %s, and the hook needs %s or later: upgrade it with `claude update`", r.Path, r.Version, MinClaudeCode)
	}
	return nil
}
