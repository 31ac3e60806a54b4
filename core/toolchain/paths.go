package toolchain

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"

	"sandbox/core"
)

// askPaths has a toolchain say where its real program is, and what else it needs.
func askPaths(ctx context.Context, shim string, spec core.ToolchainSpec) (paths []string, err error) {
	if spec.LocatePattern == "" {
		return probe(ctx, shim, spec.LocateArgs, spec.LocateVariables...)
	}
	pattern, err := regexp.Compile(spec.LocatePattern)
	if err != nil {
		return nil, err
	}
	stdout, stderr, err := probeStreams(ctx, shim, spec.LocateArgs, spec.LocateVariables)
	for _, match := range pattern.FindAllStringSubmatch(stdout+"\n"+stderr, -1) {
		paths = append(paths, match[min(1, len(match)-1)])
	}
	return paths, err
}

// splitVariables takes the lines of the form NAME=value out of what a toolchain printed.
func splitVariables(lines []string) (paths []string, variables map[string]string) {
	for _, line := range lines {
		if name, value, found := strings.Cut(line, "="); found && len(paths) > 0 && !filepath.IsAbs(name) {
			if variables == nil {
				variables = map[string]string{}
			}
			variables[name] = value
		} else {
			paths = append(paths, line)
		}
	}
	return paths, variables
}

// literally keeps the wildcards in a folder's own name from matching anything else.
var literally = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// namedPaths finds the paths that a plugin lists. They are not cached, because they can change while the program does not.
func namedPaths(executable string, patterns []string) (paths []string) {
	if len(patterns) == 0 {
		return nil
	}
	folder := literally.Replace(filepath.Dir(resolved(executable)))
	for _, pattern := range patterns {
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(folder, pattern)
		}
		matches, _ := filepath.Glob(pattern) // The plugin's host has checked the pattern.
		paths = append(paths, matches...)
	}
	return paths
}
