// Package toolchain finds a language's programs on the host.
package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/hostfs"
	"sandbox/core/internal/recent"
)

const probeTimeout = 20 * time.Second

var errNoAnswer = errors.New("it was stopped before it answered")

// Finder resolves shims to real programs, and caches the result until the shim or its selectors change.
type Finder struct {
	Cache cache.Dir
	// Configured returns the executable that config names for a language, or "".
	Configured func(language string) string
	// Private are folders, besides the user's, that no box may see.
	Private []string
}

// privateTargets says where the folders that no box may see lead.
var privateTargets recent.Answers[string, string]

// Find is safe for concurrent use.
func (f *Finder) Find(ctx context.Context, language *core.Description) (core.Toolchain, error) {
	for _, dir := range f.Private {
		if hostfs.InSystem(privateTargets.Get(dir, resolved)) {
			return core.Toolchain{}, core.Errorf(core.ErrUnavailable, "%s lies among the system's programs and libraries, which all code can read: set SANDBOX_HOME to another folder, such as /var/lib/sandbox", dir)
		}
	}
	found, err := f.resolve(ctx, language)
	if err == nil {
		found.Paths = append(found.Paths, namedPaths(found.Executable, language.Toolchain.Paths)...)
		// A cached answer is checked too: the links in it may lead elsewhere by now.
		err = f.checkPrivacy(found, language)
	}
	if err != nil {
		return core.Toolchain{}, err
	}
	return found, nil
}

func (f *Finder) resolve(ctx context.Context, language *core.Description) (core.Toolchain, error) {
	spec := language.Toolchain
	shim, err := f.choose(ctx, language)
	if err != nil {
		return core.Toolchain{}, err
	}
	// A shim may choose by PATH.
	key := cacheKey(shim, spec) + avoided(ctx)
	var found core.Toolchain
	if !f.Cache.Load(key, &found) || found.Identity != cache.Stamp(found.Executable) {
		if found, err = locate(ctx, shim, spec); err != nil {
			return core.Toolchain{}, core.Errorf(core.ErrUnavailable, "%s does not work as the %s toolchain (%w): %s", shim, language.Name, err, fixHint(language))
		}
		found.Identity = cache.Stamp(found.Executable)
		f.Cache.Store(key, found)
	}
	return found, nil
}

func (f *Finder) choose(ctx context.Context, language *core.Description) (string, error) {
	spec := language.Toolchain
	for _, choice := range []struct{ source, name string }{
		{spec.Variable, os.Getenv(spec.Variable)},
		{"languages." + language.Name + " in config.toml", f.Configured(language.Name)},
		{"languages." + language.Plugin + " in config.toml", f.Configured(language.Plugin)},
	} {
		if choice.name == "" {
			continue
		}
		path, err := lookPath(ctx, choice.name)
		if err != nil {
			return "", core.Errorf(core.ErrUnavailable, "%s names %q, which is not an executable: correct it, or remove it to search PATH", choice.source, choice.name)
		}
		return filepath.Abs(path)
	}
	for _, name := range spec.Executables {
		if path, err := lookPath(ctx, name); err == nil {
			return path, nil
		}
	}
	return "", core.Errorf(core.ErrUnavailable, "%s needs %s, which is not on PATH: %s", language.Name, strings.Join(spec.Executables, " or "), fixHint(language))
}

func fixHint(language *core.Description) string {
	pick := fmt.Sprintf("set executable under [languages.%s] in config.toml", language.Name)
	if language.Toolchain.Variable != "" {
		pick = "point " + language.Toolchain.Variable + " at one"
	}
	if language.Toolchain.InstallHint == "" {
		return "install it, or " + pick
	}
	return language.Toolchain.InstallHint + ", or " + pick
}

func cacheKey(shim string, spec core.ToolchainSpec) string {
	parts := slices.Concat([]string{"toolchain", cache.Stamp(shim), spec.ExecutableInRoot}, spec.LocateArgs, spec.VersionArgs, spec.LocateVariables)
	home, _ := os.UserHomeDir()
	parts = append(parts, home, spec.LocatePattern)
	for _, selector := range spec.Selectors {
		if file, ok := strings.CutPrefix(selector, "~/"); ok {
			parts = append(parts, cache.Stamp(filepath.Join(home, file)))
		} else {
			parts = append(parts, os.ExpandEnv(selector))
		}
	}
	return strings.Join(parts, "\x00")
}

func locate(ctx context.Context, shim string, spec core.ToolchainSpec) (core.Toolchain, error) {
	paths := []string{shim}
	if len(spec.LocateArgs) > 0 {
		var err error
		if paths, err = askPaths(ctx, shim, spec); err != nil {
			return core.Toolchain{}, err
		}
	}
	paths, variables := splitVariables(paths)
	if len(paths) == 0 || slices.ContainsFunc(paths, func(path string) bool { return !filepath.IsAbs(path) }) {
		return core.Toolchain{}, errors.New("it did not say where it is installed")
	}
	found := core.Toolchain{Executable: filepath.Join(paths[0], spec.ExecutableInRoot), Paths: paths, Variables: variables}
	if len(spec.VersionArgs) > 0 {
		lines, err := probe(ctx, found.Executable, spec.VersionArgs, spec.LocateVariables...)
		if err != nil {
			return core.Toolchain{}, err
		}
		found.Version = core.Printable(lines[0])
	}
	return found, nil
}

// probe runs the user's own toolchain with arguments from the plugin, never from a request. It runs outside the current
// folder, whose files could otherwise redirect a shim or shadow a module.
func probe(ctx context.Context, program string, args []string, variables ...string) ([]string, error) {
	stdout, _, err := probeStreams(ctx, program, args, variables)
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimSpace(stdout), "\n"), nil
}

func probeStreams(ctx context.Context, program string, args, variables []string) (string, string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = string(filepath.Separator), &stderr, time.Second
	cmd.Env = slices.Concat(cmd.Environ(), []string{"PATH=" + strings.Join(searchPath(ctx), string(filepath.ListSeparator))}, variables)
	out, err := cmd.Output()
	if err != nil && ctx.Err() != nil {
		return "", "", fmt.Errorf("%w: %w", errNoAnswer, context.Cause(ctx))
	}
	if err != nil {
		if words := strings.Fields(stderr.String()); len(words) > 0 {
			err = fmt.Errorf("%.300s", core.Printable(strings.Join(words, " ")))
		}
		return "", "", err
	}
	return string(out), stderr.String(), nil
}

// checkPrivacy refuses a toolchain that would bring a folder of secrets into the box with it.
func (f *Finder) checkPrivacy(found core.Toolchain, language *core.Description) error {
	private := append([]string{"/etc", "/home", "/tmp"}, f.Private...)
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{".", ".local/share", ".cargo", ".config", ".ssh"} {
			private = append(private, filepath.Join(home, name))
		}
	}
	paths := make([]string, len(found.Paths))
	for i, path := range found.Paths {
		paths[i] = resolved(path)
	}
	for _, dir := range private {
		target := privateTargets.Get(dir, resolved)
		for i, path := range found.Paths {
			if hostfs.Within(target, paths[i]) {
				return core.Errorf(core.ErrUnavailable, "the %s toolchain needs all of %s, which would show %s to code: install it in a folder of its own", language.Name, path, dir)
			}
		}
	}
	return nil
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
