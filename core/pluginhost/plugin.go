package pluginhost

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/sdk"
	"sandbox/core/sdk/pluginpb"
)

const (
	callTimeout = 20 * time.Second
	// retryAfter keeps a plugin that can't describe itself from slowing every call.
	retryAfter = time.Minute
)

// plugin is one executable, in one revision.
type plugin struct {
	name, path, revision string

	describing sync.Mutex
	languages  []*language
	failure    error
	failedAt   time.Time

	// calls is held for reading during a call, so that retiring waits for those in flight.
	calls   sync.RWMutex
	retired bool
	mu      sync.Mutex
	process *process
}

// pluginError is a failure of one plugin.
type pluginError struct {
	name string
	error
}

func (e *pluginError) Unwrap() error { return e.error }

func (p *plugin) errorf(format string, args ...any) error {
	return &pluginError{p.name, core.Errorf(core.ErrUnavailable, "the plugin %s %w", p.path, fmt.Errorf(format, args...))}
}

// describe starts the plugin only if no process has asked this revision before.
func (p *plugin) describe(ctx context.Context, descriptions cache.Dir) ([]*language, error) {
	p.describing.Lock()
	defer p.describing.Unlock()
	if p.languages != nil || (p.failure != nil && time.Since(p.failedAt) < retryAfter) {
		return p.languages, p.failure
	}
	key := "plugin 2 " + p.revision
	description := &pluginpb.Description{}
	var err error
	if !descriptions.Load(key, description) {
		// Not the caller's context: the answer, or the failure, is for everyone.
		description, err = call(context.WithoutCancel(ctx), p, func(ctx context.Context, c pluginpb.PluginClient) (*pluginpb.Description, error) {
			return c.Describe(ctx, &pluginpb.DescribeRequest{})
		})
		p.stop(nil)
		if err == nil {
			descriptions.Store(key, description)
		}
	}
	if err == nil {
		p.languages, err = p.convert(description)
	}
	p.failure, p.failedAt = err, time.Now()
	return p.languages, err
}

// call makes one call within the deadline. A plugin that has died is started again, once.
func call[T any](ctx context.Context, p *plugin, do func(context.Context, pluginpb.PluginClient) (T, error)) (answer T, err error) {
	p.calls.RLock()
	defer p.calls.RUnlock()
	for attempt := 0; ; attempt++ {
		running, err := p.start()
		if err != nil {
			return answer, err
		}
		bounded, cancel := context.WithTimeout(ctx, callTimeout)
		answer, err = do(bounded, running.client)
		cancel()
		if p.retired {
			p.stop(running)
		}
		switch code := status.Code(err); {
		case err == nil:
			return answer, nil
		case ctx.Err() != nil:
			return answer, ctx.Err()
		case code == codes.DeadlineExceeded:
			p.stop(running)
			return answer, p.errorf("gave no answer within %s and was stopped: try smaller source, or replace the plugin", callTimeout)
		case code != codes.Unavailable && code != codes.Canceled:
			return answer, p.errorf("failed (%.300s): tell its author", core.Printable(status.Convert(err).Message()))
		}
		p.stop(running)
		if attempt > 0 {
			return answer, p.errorf("crashed%s: tell its author", running.lastWords())
		}
	}
}

func (p *plugin) start() (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.process == nil {
		running, err := launch(p.path)
		if err != nil {
			return nil, p.errorf("%w: replace it with one built for protocol %d, or remove it", err, sdk.ProtocolVersion)
		}
		p.process = running
	}
	return p.process, nil
}

// stop ends the given process if it is still the current one; nil stands for whichever is.
func (p *plugin) stop(which *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.process != nil && (which == nil || which == p.process) {
		p.process.end()
		p.process = nil
	}
}

// retire ends the plugin. A run that still holds one of its languages gets a process for each call.
func (p *plugin) retire() {
	p.calls.Lock()
	defer p.calls.Unlock()
	p.retired = true
	p.stop(nil)
}
