// Package pluginhost finds language plugins, starts each on first use and talks to it.
package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sandbox/core"
	"sandbox/core/cache"
)

// Prefix starts the name of every plugin's executable.
const Prefix = "sandbox-plugin-"

// Host implements [core.Languages]. It looks at its folders on every call, so it sees a new plugin at once.
type Host struct {
	dirs  []string
	cache cache.Dir

	mu      sync.Mutex
	plugins map[string]*plugin // by path
}

var _ core.Languages = (*Host)(nil)

// New makes a host for the plugins in dirs. Where two plugins claim a name, the first by folder and file name has it.
func New(dirs []string, descriptions cache.Dir) *Host {
	return &Host{dirs: dirs, cache: descriptions, plugins: map[string]*plugin{}}
}

// Lookup implements [core.Languages]. It stops at the first match, so a broken plugin further on costs nothing.
func (h *Host) Lookup(ctx context.Context, name string) (core.Language, error) {
	var known []string
	var broken []error
	for language, err := range h.all(ctx) {
		if err != nil {
			broken = append(broken, err)
			continue
		}
		if slices.Contains(names(language.Describe()), name) {
			return language, nil
		}
		known = append(known, language.Describe().Name)
	}
	return nil, h.notFound(name, known, broken)
}

func (h *Host) notFound(name string, known []string, broken []error) error {
	for _, err := range broken {
		if failure, ok := errors.AsType[*pluginError](err); ok && (failure.name == name || len(known) == 0) {
			return err
		}
	}
	if len(known) == 0 {
		return core.Errorf(core.ErrUnavailable, "no language plugin is installed: put the %s* programs in %s", Prefix, strings.Join(h.dirs, " or "))
	}
	slices.Sort(known)
	problem := fmt.Sprintf("unknown language %.40q", name)
	if name == "" {
		problem = "no language was given"
	} else if strings.HasPrefix(name, ".") {
		problem = fmt.Sprintf("no language has the extension %.40q", name)
	}
	aside := ""
	if len(broken) > 0 {
		aside = fmt.Sprintf(" (also, %v)", broken[0])
	}
	return core.Errorf(core.ErrBadRequest, "%s: name one of %s%s", problem, strings.Join(known, ", "), aside)
}

// List implements [core.Languages].
func (h *Host) List(ctx context.Context) (languages []core.Language, broken []error) {
	for language, err := range h.all(ctx) {
		if err != nil {
			broken = append(broken, err)
		} else {
			languages = append(languages, language)
		}
	}
	slices.SortFunc(languages, func(a, b core.Language) int { return strings.Compare(a.Describe().Name, b.Describe().Name) })
	return languages, broken
}

// all gives each language in order of precedence, and an error in place of each plugin that can't be used.
func (h *Host) all(ctx context.Context) iter.Seq2[core.Language, error] {
	return func(yield func(core.Language, error) bool) {
		owners := map[string]*plugin{}
		for _, p := range h.scan() {
			languages, err := p.describe(ctx, h.cache)
			if err == nil {
				err = claim(owners, p, languages)
			}
			if err != nil {
				if !yield(nil, err) {
					return
				}
				continue
			}
			for _, language := range languages {
				if !yield(language, nil) {
					return
				}
			}
		}
	}
}

func claim(owners map[string]*plugin, p *plugin, languages []*language) error {
	var claimed []string
	for _, language := range languages {
		claimed = append(claimed, names(language.description)...)
	}
	for _, name := range claimed {
		if owner := owners[name]; owner != nil {
			return p.errorf("claims %q, which %s has: remove one of them", name, owner.path)
		}
	}
	for _, name := range claimed {
		owners[name] = p
	}
	return nil
}

func names(d *core.Description) []string {
	return slices.Concat([]string{d.Name}, d.Aliases, d.Extensions)
}

// scan brings the set of plugins up to date with the folders.
func (h *Host) scan() []*plugin {
	h.mu.Lock()
	defer h.mu.Unlock()
	var found []*plugin
	for _, dir := range h.dirs {
		entries, _ := os.ReadDir(dir) // a folder need not exist
		for _, entry := range entries {
			name, ok := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".exe"), Prefix)
			if !ok || entry.IsDir() {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			p, revision := h.plugins[path], cache.Stamp(path)
			if p == nil || p.revision != revision {
				p = &plugin{name: name, path: path, revision: revision}
			}
			found = append(found, p)
		}
	}
	for path, p := range h.plugins {
		if !slices.Contains(found, p) {
			delete(h.plugins, path)
			go p.retire()
		}
	}
	for _, p := range found {
		h.plugins[p.path] = p
	}
	return found
}

// Close ends every plugin.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.plugins {
		p.retire()
	}
}
