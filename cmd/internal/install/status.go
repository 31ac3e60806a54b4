package install

import (
	"fmt"
	"maps"
	"slices"

	"sandbox/cmd/internal/jsonedit"
	"sandbox/core/config"
)

// Hook is an installation of the hook, as the client's settings have it now.
type Hook struct {
	File string
	// Problem says why the hook may govern nothing, and Advice why the settings don't suit the mode. Each has the fix.
	Problem, Advice string
}

// Hooks checks the hooks that were installed for a home folder.
func Hooks(source *config.Source) ([]Hook, error) {
	r, err := readReceipts(source.Home())
	if err != nil {
		return nil, err
	}
	var hooks []Hook
	for _, path := range slices.Sorted(maps.Keys(r.of)) {
		if !isHooksFile(path) {
			continue
		}
		hook := Hook{File: path}
		s, err := openSettings(path, r.of[path])
		switch {
		case err != nil:
			hook.Problem = err.Error()
		case !s.file.Exists():
			continue // its project was deleted
		default:
			if hook.Problem, hook.Advice, err = s.checkHook(source); err != nil {
				return nil, err
			}
		}
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

func (s *settings) checkHook(source *config.Source) (problem, advice string, err error) {
	fixed, command := s.fixedMode(source.Home()), "sandbox install "+s.receipt.Client
	if fixed != "" {
		command += " --mode " + string(fixed)
	}
	effective, err := source.Detached(fixed).Settings()
	if err != nil {
		return "", "", err
	}
	var off bool
	s.doc.Get(jsonedit.Path{"disableAllHooks"}, &off)
	switch denied := s.index(denyPath, bashRule) >= 0; {
	case len(s.hooks()) == 0:
		problem = fmt.Sprintf("%s no longer has the hook: run `%s`, or `sandbox uninstall %s`", s.file.Path, command, s.receipt.Client)
	case off:
		problem = fmt.Sprintf("no tool is governed while %s sets disableAllHooks: remove that", s.file.Path)
	case NeedsSearchTools(effective) && !denied:
		advice = fmt.Sprintf("With %s, Claude Code can't list or search files in %s mode: run `%s` to give it Grep and Glob.", s.file.Path, effective.Mode, command)
	case !NeedsSearchTools(effective) && denied && s.receipt.DeniedBash:
		advice = fmt.Sprintf("%s still denies Bash, which was for restrictive mode: run `%s` to remove the rule.", s.file.Path, command)
	}
	return problem, advice, nil
}
