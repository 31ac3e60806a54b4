package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"sandbox/core"
)

// Submission is a call with what a server adds to it.
type Submission struct {
	core.Call
	// Ended, if set, is called before the run gives up its slot. A front end that has no room for the result yet can
	// wait there, which slows its caller down instead of filling the memory.
	Ended func(core.Result)

	// artifactID and revision say where the code is from, if it was not sent.
	artifactID string
	revision   int
	// awake, for a cell or a command of an awake session, takes the place of the service's Run.
	awake func(context.Context, core.Call) (core.Result, error)
}

// Outcome is how a run ended, as the client that started it may see that.
type Outcome struct {
	Result core.Result
	Err    error
}

// lifecycle takes one submission through the queue and the service. It is the engine's [core.Ticket].
type lifecycle struct {
	Submission
	client *Client
	run    *Run
	ticket *ticket
}

// Run implements [core.Service]. It queues the call, and waits for it.
func (c *Client) Run(ctx context.Context, call core.Call) (core.Result, error) {
	return c.Submit(ctx, Submission{Call: call})
}

// Submit is Run for a submission.
func (c *Client) Submit(ctx context.Context, s Submission) (core.Result, error) {
	l, ctx, err := c.enqueue(ctx, s)
	if err != nil {
		return core.Result{}, err
	}
	queued(ctx)
	outcome := l.complete(ctx)
	return outcome.Result, outcome.Err
}

// Start queues a call that goes on after ctx has ended, and gives the channel that will have its outcome.
func (c *Client) Start(ctx context.Context, s Submission) (*Run, <-chan Outcome, error) {
	l, ctx, err := c.enqueue(context.WithoutCancel(ctx), s)
	if err != nil {
		return nil, nil, err
	}
	ended := make(chan Outcome, 1)
	go func() { ended <- l.complete(ctx) }()
	return l.run, ended, nil
}

func (c *Client) enqueue(ctx context.Context, s Submission) (_ *lifecycle, _ context.Context, err error) {
	if s.Call, err = c.own(s.Call); err != nil {
		return nil, nil, err
	}
	s.ID = cmp.Or(s.ID, core.NewID())
	l := &lifecycle{Submission: s, client: c, run: &Run{
		id: s.ID, owner: s.Caller, events: c.manager.events, done: make(chan struct{}),
		info: Info{ID: s.ID, State: Queued, Language: fmt.Sprintf("%.40s", s.Language), Title: s.Title, ArtifactID: s.artifactID, Created: time.Now().UTC()},
	}}
	if !c.local {
		l.run.describe(s.Request)
	}
	if l.ticket, err = c.manager.slots.join(core.SessionID{Owner: s.Caller, Name: s.Session}, toRun); err != nil {
		return nil, nil, err
	}
	ctx, l.run.cancel = context.WithCancelCause(ctx)
	if err := c.manager.registry.add(l.run); err != nil {
		l.run.cancel(nil)
		l.ticket.leave()
		return nil, nil, err
	}
	l.run.enter(Queued)
	return l, ctx, nil
}

func (l *lifecycle) complete(ctx context.Context) Outcome {
	defer l.run.cancel(nil)
	result, err := l.perform(ctx)
	if err != nil && ctx.Err() != nil {
		result, err = core.NewResult(l.ID, l.run.Info().Language), nil
		result.Status, result.ExitCode, result.Message = core.StatusCancelled, core.ExitCancelled, core.CancelledMessage+" Its code had not started."
	}
	if why, ok := errors.AsType[core.Cancellation](context.Cause(ctx)); ok && result.Status == core.StatusCancelled && why.By == (core.Caller{}) {
		result.Message = strings.Replace(result.Message, core.CancelledMessage, why.Reason, 1)
	}
	if l.Ended != nil {
		l.Ended(result)
	}
	// The next call to the session starts only once this one is shown as finished.
	l.run.finish(result, err)
	l.ticket.leave()
	l.client.manager.registry.finish(l.run, !l.client.local)
	close(l.run.done)
	if !l.client.isAdmin() {
		result = core.RedactResult(result)
	}
	return Outcome{result, l.client.Redact(err)}
}

func (l *lifecycle) perform(ctx context.Context) (core.Result, error) {
	if err := l.awaitSlot(ctx, false); err != nil {
		return core.Result{}, err
	}
	call, options := l.Call, l.client.manager.options
	if call.Ticket = l; !l.client.local {
		stdout, stderr := l.run.writer("stdout"), l.run.writer("stderr")
		defer stdout.Close()
		defer stderr.Close()
		call.Stdout, call.Stderr = tee(stdout, call.Stdout), tee(stderr, call.Stderr)
		if call.Admitted == nil {
			call.Admitted = l.run.admitted
		}
		if call.Installing == nil {
			call.Installing = l.run.installing
		}
	}
	run := options.Service.Run
	if l.awake != nil {
		run = l.awake
	}
	result, err := run(ctx, call)
	if options.Ran != nil {
		options.Ran(result, err)
	}
	return result, err
}

func tee(ours, theirs io.Writer) io.Writer {
	if theirs == nil {
		return ours
	}
	return io.MultiWriter(ours, theirs)
}

func (l *lifecycle) awaitSlot(ctx context.Context, resumed bool) error {
	waited, err := l.ticket.wait(ctx)
	if err == nil && (waited || resumed) {
		err = l.revalidate(ctx)
	}
	if err == nil {
		l.run.enter(Running)
	}
	return err
}

// revalidate cancels a run whose token was revoked, or whose artifact changed, at a moment when nothing could find it.
func (l *lifecycle) revalidate(ctx context.Context) error {
	err := l.client.Verify(ctx)
	if errors.Is(err, core.ErrUnauthenticated) {
		l.run.cancel(core.Cancellation{Reason: core.TokenRevoked})
	}
	if err == nil && l.artifactID != "" {
		var artifact core.Artifact
		artifact, err = l.client.manager.options.Artifacts.Get(ctx, l.Caller, l.artifactID)
		if errors.Is(err, core.ErrNotFound) || err == nil && artifact.Revision != l.revision {
			l.run.cancel(core.Cancellation{Reason: artifactChanged})
		}
	}
	return cmp.Or(ctx.Err(), err)
}

// Suspend implements [core.Ticket].
func (l *lifecycle) Suspend(ctx context.Context, approval core.Approval) {
	l.run.update(func(i *Info) { i.State, i.ApprovalID, i.Language = Pending, approval.ID, approval.Language })
	l.ticket.suspend()
	l.client.manager.pending.refresh()
	if l.client.manager.registry.isClosed() {
		l.run.cancel(shutdown)
	}
	_ = l.revalidate(ctx) // Resume checks again, and fails the run if it can't
}

// Release implements [core.SlotReleaser].
func (l *lifecycle) Release() { l.ticket.leave() }

// Next implements [core.Ticket].
func (l *lifecycle) Next() bool { return l.ticket.next() }

// Resume implements [core.Ticket].
func (l *lifecycle) Resume(ctx context.Context) error {
	l.run.enter(Queued)
	l.ticket.resume()
	return l.awaitSlot(ctx, true)
}
