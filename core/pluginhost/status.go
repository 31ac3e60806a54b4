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

// Examine gives every plugin's status, in order of precedence. It calls each, since a cached description says nothing of
// whether a plugin still starts.
func (h *Host) Examine(ctx context.Context) ([]Status, error) {
	statuses, err := h.statuses(ctx)
	var calls sync.WaitGroup
	for i, status := range statuses {
		if status.Err == nil {
			calls.Go(func() { _, statuses[i].Err = status.usable[0].plugin.askDescription(ctx) })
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
	inquiries := make([]*inquiry, len(plugins))
	for i, p := range plugins {
		inquiries[i] = p.inquire()
	}
	statuses, taken := make([]Status, len(plugins)), roll{}
	for i, q := range inquiries {
		// While a failed plugin is tried again, its failure stands, so that one that hangs is waited for only once.
		if !q.answered() && q.earlier != nil {
			q = q.earlier
		}
		if err := q.await(ctx); err != nil {
			return nil, err
		}
		statuses[i] = taken.enter(plugins[i], q)
	}
	return statuses, nil
}

// roll says which language has each name, alias and extension.
type roll map[string]*language

// enter gives a plugin all of its names or, if one is taken, none.
func (r roll) enter(p *plugin, q *inquiry) Status {
	status := Status{Name: p.name, Path: p.Path, Version: q.version, Err: q.err}
	for _, l := range q.languages {
		status.Languages = append(status.Languages, l.description.Name)
	}
	claimed := q.names()
	if i := slices.IndexFunc(claimed, func(name string) bool { return r[name] != nil }); i >= 0 {
		status.Err = p.errorf("claims %q, which %s has: remove one of them", claimed[i], r[claimed[i]].plugin.Path)
		return status
	}
	status.usable = q.languages
	for _, l := range slices.Backward(q.languages) {
		for _, name := range names(l.description) {
			r[name] = l
		}
	}
	return status
}
