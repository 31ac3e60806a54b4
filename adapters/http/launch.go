package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"sandbox/core"
)

// outcome is how a run ended.
type outcome struct {
	result core.Result
	err    error
}

// source is the artifact that a run's code is from. It is zero for code that was sent.
type source struct {
	artifactID string
	revision   int
}

// launch takes one call through the queue and the service.
type launch struct {
	server *Server
	from   source
	call   core.Call
	run    *run
	ticket *ticket
}

// asCaller makes a call the client's, if the client may make it.
func (c *client) asCaller(call core.Call) (core.Call, error) {
	call.Caller = c.caller
	if !c.token.May(core.RoleAdmin) && slices.ContainsFunc(call.Files, func(f core.File) bool { return f.From != "" }) {
		return call, problem(http.StatusForbidden, "only an admin token may copy files from shared folders: send the file's content in place of from")
	}
	return call, nil
}

// start queues a call, and gives its run and the channel that will have its outcome. The run does not end with the request.
func (s *Server) start(c *client, call core.Call, from source) (*run, <-chan outcome, error) {
	call, err := c.asCaller(call)
	if err != nil {
		return nil, nil, err
	}
	call.ID, call.KeepFiles = core.NewID(), true
	l := &launch{server: s, call: call, from: from}
	if l.ticket, err = s.slots.join(c.caller, false); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.context()))
	view := Run{ID: call.ID, Language: fmt.Sprintf("%.40s", call.Language), Title: call.Title, ArtifactID: from.artifactID, Created: time.Now().UTC()}
	if l.run, err = s.runs.add(c.caller, view, cancel); err != nil {
		cancel()
		l.ticket.leave()
		return nil, nil, err
	}
	c.body.hold()
	ended := make(chan outcome, 1)
	go func() {
		defer cancel()
		end := l.perform(ctx)
		if end.result.Status == core.StatusCancelled && s.draining.Err() != nil {
			end.result.Message = "The server is shutting down: send the request again when it is back."
		}
		c.answer.await(c.r.Context(), resultSize(&end.result))
		l.ticket.leave()
		c.body.release()
		// Any token of the caller's can read the run later, whichever started it.
		s.runs.finish(l.run, outcome{core.RedactResult(end.result), core.RedactError(end.err)})
		ended <- end
	}()
	return l.run, ended, nil
}

func (l *launch) perform(ctx context.Context) outcome {
	if err := l.ticket.wait(ctx); ctx.Err() != nil {
		return l.cancelled()
	} else if err != nil {
		return outcome{err: err}
	}
	l.run.enter(stateRunning)
	call := l.call
	stdout, stderr := l.run.writer("stdout"), l.run.writer("stderr")
	defer stdout.Close()
	defer stderr.Close()
	call.Stdout, call.Stderr, call.Ask = tee(stdout, call.Stdout), tee(stderr, call.Stderr), l.ask
	result, err := l.server.options.Service.Run(ctx, call)
	l.server.metrics.ran(result, err)
	if err != nil && ctx.Err() != nil {
		return l.cancelled()
	}
	return outcome{result, err}
}

func tee(ours, theirs io.Writer) io.Writer {
	if theirs == nil {
		return ours
	}
	return io.MultiWriter(ours, theirs)
}

func (l *launch) cancelled() outcome {
	return outcome{result: unrun(l.run.snapshot(), core.StatusCancelled, core.ExitCancelled, "The run was cancelled before it started.")}
}

// unrun is the result of code that has not run.
func unrun(view Run, status core.Status, exitCode int, message string) core.Result {
	return core.Result{
		ID: view.ID, Language: view.Language, Status: status, ExitCode: exitCode, Message: message,
		Findings: []core.Finding{}, Files: []core.File{}, Outputs: []core.Output{},
	}
}

// ask does the waiting that the front end wants in the service's stead, so that the slot is free meanwhile.
func (l *launch) ask(ctx context.Context, approval core.Approval, repeated bool) time.Duration {
	s := l.server
	l.run.update(func(v *Run) { v.State, v.ApprovalID, v.Language = statePending, approval.ID, approval.Language })
	s.pending.refresh()
	if l.outdated(ctx) {
		l.run.cancel()
		_ = s.void(context.WithoutCancel(ctx), approval.ID) // being bound to the old revision, it is of no use anyway
		return 0
	}
	if wait := l.call.Ask(ctx, approval, repeated); wait > 0 {
		l.ticket.leave()
		// The approval outlasts the server, so there is nothing to wait for at shutdown.
		keepWaiting := context.AfterFunc(s.draining, l.run.cancel)
		s.pending.awaitDecision(ctx, approval.ID, wait)
		keepWaiting()
		if ctx.Err() != nil {
			return 0
		}
		l.run.enter(stateQueued)
		l.ticket, _ = s.slots.join(l.call.Caller, true) // a returning run is never refused
		if l.ticket.wait(ctx) != nil {
			return 0
		}
	}
	l.run.enter(stateRunning)
	return 0
}

// outdated sees a change of the artifact that came too early to find this run waiting.
func (l *launch) outdated(ctx context.Context) bool {
	if l.from.artifactID == "" {
		return false
	}
	artifact, err := l.server.options.Artifacts.Get(ctx, l.call.Caller, l.from.artifactID)
	return err != nil || artifact.Revision != l.from.revision
}

// withdraw cancels a run, and voids the approval that it has not used.
func (s *Server) withdraw(ctx context.Context, r *run) error {
	ctx = context.WithoutCancel(ctx)
	r.cancel()
	<-r.done
	return s.void(ctx, r.snapshot().ApprovalID)
}

func (s *Server) void(ctx context.Context, approvalID string) error {
	if approvalID == "" {
		return nil
	}
	defer s.pending.refresh()
	_, pendingErr := s.options.Approvals.Move(ctx, approvalID, core.ApprovalPending, core.ApprovalUsed, "")
	_, approvedErr := s.options.Approvals.Move(ctx, approvalID, core.ApprovalApproved, core.ApprovalUsed, "")
	return errors.Join(pendingErr, approvedErr)
}
