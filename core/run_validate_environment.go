package core

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxPackages bounds the list in one request.
const maxPackages = 50

// resolveEnvironment finds the modules and packages that a task gets.
func (e *Engine) resolveEnvironment(ctx context.Context, t *task) (err error) {
	if t.environment, err = t.settings.Environment(t.Environment); err != nil {
		return err
	}
	for _, path := range t.environment.Modules {
		data, err := os.ReadFile(path)
		if err != nil {
			return Errorf(ErrUnavailable, "a module of the environment %s can't be read (%w): correct its modules in config.toml", t.environment.Name, err)
		}
		t.modules = append(t.modules, Blob{Path: filepath.Base(path), Data: data})
	}
	language := t.language.Describe()
	for name, packages := range t.environment.Packages {
		other, err := e.Languages.Lookup(ctx, name)
		if errors.Is(err, ErrBadRequest) {
			return Errorf(ErrUnavailable, "the environment %s has packages for an %w", t.environment.Name, err)
		}
		if err == nil && other.Describe().Plugin == language.Plugin {
			t.packages = append(t.packages, packages...)
		}
	}
	return t.resolvePackages()
}

// resolvePackages adds the request's packages to those that the box has in any case.
func (t *task) resolvePackages() error {
	if len(t.Packages) > maxPackages {
		return Errorf(ErrBadRequest, "%d packages are more than the limit of %d: name fewer, or put them in an environment", len(t.Packages), maxPackages)
	}
	t.packages = sortedUnion(t.packages, t.Packages)
	return checkPackages(t.packages, t.language.Describe())
}

// addPackages treats the packages that the code asks for as if the request had named them. A box that was started for
// the task without them stays in its pool.
func (t *task) addPackages(names []string) error {
	if len(names) == 0 {
		return nil
	}
	t.Packages = sortedUnion(t.Packages, names)
	err := t.resolvePackages()
	t.job.Packages = t.packages
	return err
}

func sortedUnion(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// checkPackages lets through names from the registry alone: no URL, path or option can reach the installer.
func checkPackages(packages []string, language *Description) error {
	if len(packages) == 0 {
		return nil
	}
	if language.Installer == nil {
		return Errorf(ErrBadRequest, "%s has no packages to install: leave them out", language.Name)
	}
	pattern, err := compiled(`^(?:` + language.Installer.Pattern + `)$`)
	if err != nil {
		return Errorf(ErrUnavailable, "the plugin %s has a broken pattern for packages (%w): tell its author", language.Plugin, err)
	}
	for _, name := range packages {
		if len(name) > 200 || strings.HasPrefix(name, "-") || !pattern.MatchString(name) {
			return Errorf(ErrBadRequest, "%.80q is not a package's name in the %s registry: write one such as %s, not a URL, a path or an option",
				name, language.Name, language.Installer.Example)
		}
	}
	return nil
}
