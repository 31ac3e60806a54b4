package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"sandbox/core"
	"sandbox/core/system"
)

// Program returns the path that sandbox was started by. That is often a link, which outlives the version behind it.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("can't find sandbox's own path (%w): install it again", err)
	}
	if typed, err := exec.LookPath(os.Args[0]); err == nil {
		named, _ := os.Stat(typed)
		if running, _ := os.Stat(self); os.SameFile(named, running) {
			return filepath.Abs(typed)
		}
	}
	return self, nil
}

// Toolchains returns [Setup.Variables] for what this process can find, and a sentence for each plugin or language that won't work.
func Toolchains(ctx context.Context, sys *system.System, overview core.Overview) (variables map[string]string, problems []string, err error) {
	config, err := sys.Config.Load()
	if err != nil {
		return nil, nil, err
	}
	variables, problems = map[string]string{}, overview.PluginProblems
	for _, status := range overview.Languages {
		if status.Problem != "" && status.Problem != overview.Backend.Problem {
			problems = append(problems, fmt.Sprintf("No %s can run yet: %s", status.Name, status.Problem))
		}
		language, err := sys.Engine.Languages.Lookup(ctx, status.Name)
		if err != nil {
			return nil, nil, err
		}
		d := language.Describe()
		variable := d.Toolchain.Variable
		if variable == "" {
			continue
		}
		// A variable would win over config, whose absolute paths need no help.
		configured := cmp.Or(config.Languages[d.Name].Executable, config.Languages[d.Plugin].Executable)
		if _, err := os.Stat(status.Executable); err != nil || filepath.IsAbs(configured) && os.Getenv(variable) == "" {
			status.Executable = ""
		}
		variables[variable] = cmp.Or(variables[variable], status.Executable)
	}
	return variables, problems, ctx.Err()
}
