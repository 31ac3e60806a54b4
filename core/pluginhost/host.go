// Package pluginhost finds language plugins, starts each on first use and talks to it.
package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sandbox/core"
	"sandbox/core/cache"
)

// Pins returns the checksums that plugins must have, by the plugins' names.
type Pins func() (map[string]string, error)

// Host implements [core.Languages]. It looks at its folders on every call, so it sees a new plugin at once.
type Host struct {
	// PinsFile, if set before [Host.Watch], is the file that the pins come from.
	PinsFile string

	// find returns the paths of the plugins, in order of precedence.
	find  func() ([]string, error)
	dirs  []string
	cache cache.Dir
	pins  Pins
	// scanned wakes Watch after a call, which may have found a change that the system did not report.
	scanned chan struct{}

	mu      sync.Mutex
	plugins map[string]*plugin // by path
	closed  bool
	closing sync.WaitGroup
}

var _ core.Languages = (*Host)(nil)

// New makes a host for the plugins in dirs, which are absolute. Where two plugins claim a name, the one in the earlier
// folder has it, and within a folder the older file.
func New(dirs []string, descriptions cache.Dir, pins Pins) *Host {
	return &Host{
		find: func() ([]string, error) { return findIn(dirs) }, dirs: dirs, cache: descriptions, pins: pins,
		plugins: map[string]*plugin{}, scanned: make(chan struct{}, 1),
	}
}

// Only makes a host with the same settings for one executable, wherever it is.
func (h *Host) Only(path string) *Host {
	only := New(nil, h.cache, h.pins)
	only.find = func() ([]string, error) { return []string{path}, nil }
	return only
}

// Lookup implements [core.Languages]. It stops at the first match, and skips a plugin that is slow to describe
// itself, so a broken one does not delay the others.
func (h *Host) Lookup(ctx context.Context, name string) (core.Language, error) {
	plugins, err := h.scan()
	if err != nil {
		return nil, err
	}
	describeCalls, seen := make([]*describeCall, len(plugins)), seenFiles{}
	for {
		pending, taken := map[string]*describeCall{}, nameTable{}
		var statuses []Status
		for i, p := range plugins {
			if describeCalls[i] == nil {
				describeCalls[i] = p.startDescribe(seen)
				p.awaitBriefly(ctx, describeCalls[i])
			}
			dc := describeCalls[i]
			if !dc.finished() {
				pending[p.name] = dc
				continue
			}
			statuses = append(statuses, taken.register(p, dc))
			if found := taken[name]; found != nil {
				// An earlier plugin that is named after one of these languages is likely to have it, and worth the wait.
				if !slices.ContainsFunc(dc.names(), func(claimed string) bool { return pending[claimed] != nil }) {
					return found, nil
				}
				break
			}
		}
		if len(pending) == 0 {
			return nil, h.notFound(name, statuses)
		}
		if err := awaitAny(ctx, pending); err != nil {
			return nil, err
		}
	}
}

func awaitAny(ctx context.Context, describeCalls map[string]*describeCall) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	first := make(chan error, len(describeCalls))
	for _, dc := range describeCalls {
		go func() { first <- dc.await(ctx) }()
	}
	return <-first
}

func (h *Host) notFound(name string, statuses []Status) error {
	var known []string
	var broken error
	for _, status := range statuses {
		if errors.Is(status.Err, core.ErrTransient) && !slices.ContainsFunc(statuses, func(s Status) bool { return s.Name == name }) {
			return status.Err // the language may well be this plugin's
		}
		if status.Err != nil && (broken == nil || status.Name == name) {
			if broken = status.Err; status.Name == name {
				return broken
			}
		}
		for _, l := range status.usable {
			known = append(known, l.description.Name)
		}
	}
	switch {
	case len(known) == 0 && broken != nil:
		return broken
	case len(known) == 0:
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
	if broken != nil {
		aside = fmt.Sprintf(" (also, %v)", broken)
	}
	return core.Errorf(core.ErrBadRequest, "%s: name one of %s%s", problem, strings.Join(known, ", "), aside)
}

// List implements [core.Languages].
func (h *Host) List(ctx context.Context) (languages []core.Language, broken []error) {
	statuses, err := h.statuses(ctx)
	if err != nil {
		return nil, []error{err}
	}
	for _, status := range statuses {
		if status.Err != nil {
			broken = append(broken, status.Err)
		}
		for _, l := range status.usable {
			languages = append(languages, l)
		}
	}
	slices.SortFunc(languages, func(a, b core.Language) int { return strings.Compare(a.Describe().Name, b.Describe().Name) })
	return languages, broken
}

// Close ends every plugin.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	for _, p := range h.plugins {
		h.closing.Go(p.close)
	}
	h.closing.Wait()
}
