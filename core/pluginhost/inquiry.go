package pluginhost

import (
	"context"
	"errors"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/sdk/pluginpb"
)

const (
	// retryAfter keeps a plugin that can't describe itself from being started for every call.
	retryAfter = time.Minute
	// grace is how long a plugin that has yet to describe itself may hold up those after it, once.
	grace = 250 * time.Millisecond
)

// inquiry is one attempt to learn a plugin's languages. Its answer is there once done is closed.
type inquiry struct {
	done   chan struct{}
	cancel context.CancelFunc
	// earlier is the failure, if any, that this attempt may mend.
	earlier *inquiry

	version   string
	languages []*language
	err       error
	ended     time.Time
}

func (q *inquiry) answered() bool {
	select {
	case <-q.done:
		return true
	default:
		return false
	}
}

// stale holds for a failure that is worth another attempt.
func (q *inquiry) stale() bool {
	return q.answered() && q.err != nil && (errors.Is(q.err, errBeingWritten) || time.Since(q.ended) > retryAfter)
}

// inquire never waits for the plugin, and starts it only if no process has had this revision's description before.
func (p *plugin) inquire() *inquiry {
	q := &inquiry{done: make(chan struct{}), cancel: func() {}}
	p.inquiring.Lock()
	defer p.inquiring.Unlock()
	// Checked every time, since a folder's mode is no part of the revision.
	if err := checkPermissions(p.Path); err != nil {
		p.blocked.Store(true)
		q.err = p.errorf("%w", err)
		close(q.done)
		return q
	}
	p.blocked.Store(false)
	if p.inquiry != nil && (p.abandoned || !p.inquiry.stale()) {
		return p.inquiry
	}
	if old := p.inquiry; old != nil && !errors.Is(old.err, errBeingWritten) {
		q.earlier = &inquiry{done: old.done, err: old.err}
	}
	if p.inquiry = q; p.abandoned {
		p.settle(q, nil, p.replaced())
		return q
	}
	if description := (&pluginpb.Description{}); p.cache.Load(p.descriptionKey(), description) {
		err := p.checkPin()
		if err != nil {
			err = p.errorf("%w", err)
		}
		p.settle(q, description, err)
		return q
	}
	// Not a caller's context: the answer, or the failure, is for everyone.
	ctx, cancel := context.WithCancel(context.Background())
	q.cancel = cancel
	go func() {
		defer cancel()
		description, err := p.describe(ctx)
		if err != nil && ctx.Err() != nil {
			err = p.replaced()
		}
		p.settle(q, description, err)
	}()
	return q
}

func (p *plugin) replaced() error { return p.errorf("was replaced or removed just now: try again") }

func (p *plugin) descriptionKey() string { return "plugin 3 " + p.revision }

func (p *plugin) askDescription(ctx context.Context) (*pluginpb.Description, error) {
	return call(ctx, p, func(ctx context.Context, c pluginpb.PluginClient) (*pluginpb.Description, error) {
		return c.Describe(ctx, &pluginpb.DescribeRequest{})
	})
}

// describe asks the plugin, and caches a sound answer.
func (p *plugin) describe(ctx context.Context) (*pluginpb.Description, error) {
	description, err := p.askDescription(ctx)
	p.stop(nil)
	if err != nil {
		return nil, err
	}
	if err := CheckDescription(description); err != nil {
		return nil, p.errorf("%w", err)
	}
	p.cache.Store(p.descriptionKey(), description)
	return description, nil
}

func (p *plugin) settle(q *inquiry, description *pluginpb.Description, err error) {
	defer close(q.done)
	if errors.Is(err, errBeingWritten) {
		p.blocked.Store(true)
	}
	if q.err, q.ended = err, time.Now(); err != nil {
		return
	}
	q.version = excerpt(description.GetVersion())
	var siblings []*language
	for _, l := range description.GetLanguages() {
		d := fromLanguage(l)
		d.Plugin, d.Revision = p.name, p.revision
		siblings = append(siblings, &language{plugin: p, description: d})
	}
	for _, l := range siblings {
		l.siblings = siblings
	}
	q.languages = siblings
}

// await returns once the inquiry is answered, or with the context's error.
func (q *inquiry) await(ctx context.Context) error {
	if q.answered() {
		return nil
	}
	select {
	case <-q.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitBriefly gives an inquiry its grace. A plugin that has used that up gets none again, in any process.
func (p *plugin) awaitBriefly(ctx context.Context, q *inquiry) {
	key, slow := "slow plugin "+p.revision, false
	if q.answered() || p.cache.Load(key, &slow) {
		return
	}
	brief, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if (q.await(brief) != nil || q.err != nil) && ctx.Err() == nil {
		p.cache.Store(key, true)
	}
}

func (p *plugin) abandonInquiry() {
	p.inquiring.Lock()
	defer p.inquiring.Unlock()
	if p.abandoned = true; p.inquiry != nil {
		p.inquiry.cancel()
		<-p.inquiry.done
	}
}

// names are all that the languages can be looked up by.
func (q *inquiry) names() (all []string) {
	for _, l := range q.languages {
		all = append(all, names(l.description)...)
	}
	return all
}

// names are all that a language can be looked up by.
func names(d *core.Description) []string {
	return slices.Concat([]string{d.Name}, d.Aliases, d.Extensions)
}
