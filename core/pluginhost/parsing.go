package pluginhost

import (
	"context"
	"runtime"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandbox/core"
	"sandbox/core/sdk/pluginpb"
)

// busyAfter is how long a request may spend on its plugin's parsers, or wait for one, before it is told to try again.
const busyAfter = 45 * time.Second

var errBusy = core.Errorf(core.ErrBusy, "the machine is too busy to inspect the code, so it has not run: try again in a moment, or send less source")

// semaphore limits the parsers that run at once, in order of arrival.
type semaphore chan struct{}

// These limits are shared by the whole process, like the cores and memory that they protect. Small sources never wait behind large ones.
var (
	parserCores   = min(runtime.GOMAXPROCS(0), 4)
	smallParsers  = make(semaphore, 4*runtime.GOMAXPROCS(0))
	mediumParsers = make(semaphore, runtime.GOMAXPROCS(0))
	largeParsers  = make(semaphore, parserCores)
	boxedParsers  = make(semaphore, parserCores)
)

func parsersFor(size core.Size) semaphore {
	switch {
	case size <= 3*core.KiB:
		return smallParsers
	case size <= 64*core.KiB:
		return mediumParsers
	}
	return largeParsers
}

func (s semaphore) acquire(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(busyAfter):
		return errBusy
	}
}

func (s semaphore) release() { <-s }

// callParser makes a call that parses size bytes. A call that is slow or short of resources is busy, and has no answer.
func callParser[T any](ctx context.Context, p *plugin, size int, do func(context.Context, pluginpb.PluginClient) (T, error)) (answer T, err error) {
	parsers := parsersFor(core.Size(size))
	if err := parsers.acquire(ctx); err != nil {
		return answer, err
	}
	defer parsers.release()
	var last *status.Status
	answer, err = call(ctx, p, func(ctx context.Context, c pluginpb.PluginClient) (T, error) {
		answer, err := do(ctx, c)
		last = status.Convert(err)
		return answer, err
	})
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case last.Code() == codes.DeadlineExceeded:
		err = core.Errorf(core.ErrBusy, "the %s plugin gave no answer within %s, so the code has not run: try again when the machine is less busy", p.name, CallTimeout)
	case last.Code() == codes.ResourceExhausted:
		err = core.Errorf(core.ErrBusy, "the %s plugin is short of resources (%s), so the code has not run: try again in a moment", p.name, excerpt(last.Message()))
	}
	return answer, err
}

// timedOut recognises the syntax error with which the first release of the SDK reports a slow parse.
func timedOut(problems []*pluginpb.SyntaxError) bool {
	return len(problems) == 1 && strings.HasPrefix(problems[0].GetMessage(), "parsing took more than ")
}
