package pluginhost

import (
	"context"
	"slices"
	"sync"
)

// Status is what is known of one plugin.
type Status struct {
	Name, Path, Version string
	// Languages are the names of those that it describes.
	Languages []string
	// Err says why it can't be used.
	Err error

	usable []*language
}

// CheckAll returns every plugin's status, in order of precedence. It calls each, since a cached description says nothing of
// whether a plugin still starts.
func (h *Host) CheckAll(ctx context.Context) ([]Status, error) {
	statuses, err := h.statuses(ctx)
	var calls sync.WaitGroup
	for i, status := range statuses {
		if status.Err == nil {
			calls.Go(func() { _, statuses[i].Err = status.usable[0].plugin.callDescribe(ctx) })
		}
	}
	calls.Wait()
	return statuses, err
}

func (h *Host) statuses(ctx context.Context) ([]Status, error) {
	plugins, err := h.scan()
	if err != nil {
		return nil, err
	}
	describeCalls, seen := make([]*describeCall, len(plugins)), seenFiles{}
	for i, p := range plugins {
		describeCalls[i] = p.startDescribe(seen)
	}
	statuses, taken := make([]Status, len(plugins)), nameTable{}
	for i, dc := range describeCalls {
		// While a failed plugin is tried again, its last failure is reported, so that one that hangs is waited for only once.
		if !dc.finished() && dc.previous != nil {
			dc = dc.previous
		}
		if err := dc.await(ctx); err != nil {
			return nil, err
		}
		statuses[i] = taken.register(plugins[i], dc)
	}
	return statuses, nil
}

// nameTable records which language owns each name, alias and extension.
type nameTable map[string]*language

// register gives a plugin all of its names or, if one is taken, none.
func (r nameTable) register(p *plugin, dc *describeCall) Status {
	status := Status{Name: p.name, Path: p.Path, Version: dc.version, Err: dc.err}
	for _, l := range dc.languages {
		status.Languages = append(status.Languages, l.description.Name)
	}
	claimed := dc.names()
	if i := slices.IndexFunc(claimed, func(name string) bool { return r[name] != nil }); i >= 0 {
		status.Err = p.errorf("claims %q, which %s has: remove one of them", claimed[i], r[claimed[i]].plugin.Path)
		return status
	}
	status.usable = dc.languages
	for _, l := range slices.Backward(dc.languages) {
		for _, name := range names(l.description) {
			r[name] = l
		}
	}
	return status
}
