package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/sdk/pluginpb"
)

// CallTimeout bounds each call to a plugin.
const CallTimeout = 20 * time.Second

// idleTimeout is how long a plugin's process outlives its last call. Tests lower it.
var idleTimeout = time.Minute

// plugin is one executable, in one revision.
type plugin struct {
	Executable
	name, revision string
	cache          cache.Dir

	describeMu        sync.Mutex
	describeCall      *describeCall
	describeCancelled bool
	// blocked is true while the plugin fails for a cause that can go away with no change to its file.
	blocked atomic.Bool

	// calls is held for reading during a call, so that close waits for those in flight.
	calls   sync.RWMutex
	closed  bool
	mu      sync.Mutex
	process *Process
	// idle ends the process when it has had no call for a while.
	idle *time.Timer
}

func (p *plugin) errorf(format string, args ...any) error {
	return core.Errorf(core.ErrUnavailable, "the plugin %s %w", p.Path, fmt.Errorf(format, args...))
}

// call makes one call within the deadline. A plugin that has died is started again, once.
func call[T any](ctx context.Context, p *plugin, do func(context.Context, pluginpb.PluginClient) (T, error)) (answer T, err error) {
	p.calls.RLock()
	defer p.calls.RUnlock()
	defer p.noteUse()
	for attempt := 0; ; attempt++ {
		running, err := p.start(ctx)
		if err != nil {
			return answer, err
		}
		bounded, cancel := context.WithTimeout(ctx, CallTimeout)
		answer, err = do(bounded, running)
		cancel()
		if p.closed {
			p.stop(running)
		}
		switch code := status.Code(err); {
		case err == nil:
			return answer, nil
		case ctx.Err() != nil:
			return answer, ctx.Err()
		case code == codes.DeadlineExceeded:
			p.stop(running)
			return answer, p.errorf("gave no answer within %s and was stopped", CallTimeout)
		case code != codes.Unavailable && code != codes.Canceled:
			return answer, p.errorf("failed (%.300s): tell its author", core.Printable(status.Convert(err).Message()))
		}
		p.stop(running)
		if attempt > 0 {
			return answer, p.errorf("%w", explainCrash(running.StderrSummary()))
		}
	}
}

// explainCrash does not blame a plugin that exited without a message, because it may have been killed.
func explainCrash(stderr string) error {
	if stderr == "" {
		return errors.New("crashed or was killed")
	}
	return cmp.Or(core.AsShortage("crashed", errors.New(strings.TrimPrefix(stderr, ", "))), fmt.Errorf("crashed%s: tell its author", stderr))
}

func (p *plugin) start(ctx context.Context) (*Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.process == nil {
		running, err := p.Start(ctx)
		if err != nil {
			return nil, p.errorf("%w", err)
		}
		p.process = running
	}
	return p.process, nil
}

// noteUse is called at the end of each call. A timer that finds a call in flight leaves the rest to that call.
func (p *plugin) noteUse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.process == nil:
	case p.idle != nil:
		p.idle.Reset(idleTimeout)
	default:
		p.idle = time.AfterFunc(idleTimeout, func() {
			if p.calls.TryLock() {
				defer p.calls.Unlock()
				p.stop(nil)
			}
		})
	}
}

// stop ends the given process if it is still the current one; nil means the current one.
func (p *plugin) stop(which *Process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.process != nil && (which == nil || which == p.process) {
		p.process.End()
		p.process = nil
	}
}

// close ends the plugin. A run that still holds one of its languages gets a process for each call.
func (p *plugin) close() {
	p.cancelDescribe()
	p.calls.Lock()
	defer p.calls.Unlock()
	p.closed = true
	p.stop(nil)
}
