package pluginhost

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"sandbox/core"
	"sandbox/core/sdk/pluginpb"
)

const (
	// retryAfter keeps a plugin that can't describe itself from being started for every call.
	retryAfter = time.Minute
	// grace is how long a plugin that has yet to describe itself may delay the plugins after it. It is granted only once.
	grace = 250 * time.Millisecond
)

// describeCall is one attempt to learn a plugin's languages. Its result is valid once done is closed.
type describeCall struct {
	done   chan struct{}
	cancel context.CancelFunc
	// previous is the failure, if any, that this attempt retries.
	previous *describeCall

	version   string
	languages []*language
	err       error
	ended     time.Time
}

func (dc *describeCall) finished() bool {
	select {
	case <-dc.done:
		return true
	default:
		return false
	}
}

// stale is true for a failure that is worth another attempt.
func (dc *describeCall) stale() bool {
	return dc.finished() && dc.err != nil && (errors.Is(dc.err, core.ErrTransient) || time.Since(dc.ended) > retryAfter)
}

// startDescribe returns the current attempt without waiting. It starts the plugin only if its description is not cached.
func (p *plugin) startDescribe(seen seenFiles) *describeCall {
	dc := &describeCall{done: make(chan struct{}), cancel: func() {}}
	p.describeMu.Lock()
	defer p.describeMu.Unlock()
	// Permissions are checked every time, because a folder's mode is not part of the revision.
	if err := checkPermissions(p.Path, seen); err != nil {
		p.blocked.Store(true)
		dc.err = p.errorf("%w", err)
		close(dc.done)
		return dc
	}
	p.blocked.Store(false)
	if p.describeCall != nil && (p.describeCancelled || !p.describeCall.stale()) {
		return p.describeCall
	}
	if old := p.describeCall; old != nil && !errors.Is(old.err, core.ErrTransient) {
		dc.previous = &describeCall{done: old.done, err: old.err}
	}
	if p.describeCall = dc; p.describeCancelled {
		p.finishDescribe(dc, nil, p.replaced())
		return dc
	}
	if description, found := p.cachedDescription(); found {
		err := p.checkPin()
		if err != nil {
			err = p.errorf("%w", err)
		}
		p.finishDescribe(dc, description, err)
		return dc
	}
	// All callers share the result, so no single caller's context may cancel it.
	ctx, cancel := context.WithCancel(context.Background())
	dc.cancel = cancel
	go func() {
		defer cancel()
		description, err := p.describe(ctx)
		if err != nil && ctx.Err() != nil {
			err = p.replaced()
		}
		p.finishDescribe(dc, description, err)
	}()
	return dc
}

func (p *plugin) replaced() error { return p.errorf("was replaced or removed just now: try again") }

func (p *plugin) descriptionKey() string { return "plugin 5 " + p.revision }

func (p *plugin) cachedDescription() (*pluginpb.Description, bool) {
	description := &pluginpb.Description{}
	data, found := p.cache.LoadBytes(p.descriptionKey())
	return description, found && proto.Unmarshal(data, description) == nil
}

func (p *plugin) callDescribe(ctx context.Context) (*pluginpb.Description, error) {
	return call(ctx, p, func(ctx context.Context, c pluginpb.PluginClient) (*pluginpb.Description, error) {
		return c.Describe(ctx, &pluginpb.DescribeRequest{})
	})
}

// describe asks the plugin, and caches a valid answer.
func (p *plugin) describe(ctx context.Context) (*pluginpb.Description, error) {
	description, err := p.callDescribe(ctx)
	p.stop(nil)
	if err != nil {
		return nil, err
	}
	if err := CheckDescription(description); err != nil {
		return nil, p.errorf("%w", err)
	}
	if data, err := proto.Marshal(description); err == nil {
		p.cache.StoreBytes(p.descriptionKey(), data)
	}
	return description, nil
}

func (p *plugin) finishDescribe(dc *describeCall, description *pluginpb.Description, err error) {
	defer close(dc.done)
	if errors.Is(err, core.ErrTransient) {
		p.blocked.Store(true)
	}
	if dc.err, dc.ended = err, time.Now(); err != nil {
		return
	}
	dc.version = excerpt(description.GetVersion())
	var siblings []*language
	for _, l := range description.GetLanguages() {
		d := fromLanguage(l)
		d.Plugin, d.Revision = p.name, p.revision
		siblings = append(siblings, &language{plugin: p, description: d})
	}
	for _, l := range siblings {
		l.siblings = siblings
	}
	dc.languages = siblings
}

// await returns once the describeCall is finished, or with the context's error.
func (dc *describeCall) await(ctx context.Context) error {
	if dc.finished() {
		return nil
	}
	select {
	case <-dc.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitBriefly waits for the grace period. A plugin that exceeds it is cached as slow, and no process waits for it again.
func (p *plugin) awaitBriefly(ctx context.Context, dc *describeCall) {
	key, slow := "slow plugin "+p.revision, false
	if dc.finished() || p.cache.Load(key, &slow) {
		return
	}
	brief, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	// A transient failure says nothing about the plugin, so it must not cost the plugin its grace period.
	if (dc.await(brief) != nil || (dc.err != nil && !errors.Is(dc.err, core.ErrTransient))) && ctx.Err() == nil {
		p.cache.Store(key, true)
	}
}

func (p *plugin) cancelDescribe() {
	p.describeMu.Lock()
	defer p.describeMu.Unlock()
	if p.describeCancelled = true; p.describeCall != nil {
		p.describeCall.cancel()
		<-p.describeCall.done
	}
}

// names returns the names, aliases and extensions of all the languages.
func (dc *describeCall) names() (all []string) {
	for _, l := range dc.languages {
		all = append(all, names(l.description)...)
	}
	return all
}

// names returns a language's name, aliases and extensions.
func names(d *core.Description) []string {
	return slices.Concat([]string{d.Name}, d.Aliases, d.Extensions)
}
