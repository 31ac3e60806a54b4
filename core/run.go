package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
)

// These end an attempt that can be made again after a wait.
var (
	errPending = errors.New("the approval is pending")
	errRetry   = errors.New("the call must be admitted again")
)

// run is one call on its way through the engine.
type run struct {
	claim
	// cover is set for the cell of a notebook that was approved as a whole.
	cover *notebookApproval
	// awake is set for a cell or a command of an awake session.
	awake *awakeCall

	// task, facts and result are those of the latest attempt.
	task   *task
	facts  Facts
	result Result
	// started is true once any of the code may have run.
	started bool
}

// Run implements [Service].
func (e *Engine) Run(ctx context.Context, call Call) (Result, error) {
	return e.newRun(call).finish(ctx)
}

func (e *Engine) newRun(call Call) *run {
	if call.ID = cmp.Or(call.ID, NewID()); call.Ticket == nil {
		call.Ticket = unqueued{}
	}
	return &run{claim: claim{engine: e, call: call}, result: NewResult(call.ID, "")}
}

func (r *run) finish(ctx context.Context) (Result, error) {
	result, err := r.loop(ctx)
	if !r.started {
		r.restore(ctx)
	}
	if err != nil && ctx.Err() != nil {
		result, err = r.result.cancelled(), nil
	}
	if problem := r.end(ctx); problem != nil {
		result.Message = sentences(result.Message, fmt.Sprintf("Its approval is still open: %v.", problem))
	}
	return result, err
}

// loop admits the call again after each wait, because settings and shared files may have changed meanwhile.
func (r *run) loop(ctx context.Context) (Result, error) {
	if r.saidNo() {
		if err := r.applyAnswer(ctx); err != nil {
			return Result{}, err
		}
	}
	for {
		result, err := r.attempt(ctx)
		switch {
		case errors.Is(err, errPending):
			r.call.Ticket.Suspend(ctx, r.approval)
			if err := cmp.Or(r.await(ctx), ctx.Err()); err != nil {
				return Result{}, err
			}
			if r.denied() {
				return r.refuseDenied(ctx)
			}
			if r.approval.Status != ApprovalApproved && r.approval.Status != ApprovalUsed {
				return r.result.unapproved(r.approval), nil
			}
		case !errors.Is(err, errRetry):
			return result, err
		}
		if err := r.call.Ticket.Resume(ctx); err != nil {
			return Result{}, err
		}
		if !r.held() {
			continue
		}
		if err := r.refresh(ctx); err != nil {
			return Result{}, err
		}
		if r.approval.Status == ApprovalWithdrawn || r.approval.Status == ApprovalExpired {
			return r.result.unapproved(r.approval), nil
		}
	}
}

// attempt takes the call as far as it can go without a wait: it is validated, decided, recorded and executed.
func (r *run) attempt(ctx context.Context) (Result, error) {
	if r.call.Notebook != nil {
		return r.attemptNotebook(ctx)
	}
	if r.awake != nil {
		return r.attemptAwake(ctx)
	}
	e := r.engine
	t, err := e.validate(ctx, r.call)
	if err != nil {
		return Result{}, err
	}
	t.job = Job{
		ID: t.ID, Shape: t.shape(), Code: t.source.Data, Args: t.Args, Files: t.files, Inputs: t.inputs.tree(),
		Timeout: t.limits.Timeout, CPUTime: t.cpuTime, BuildLimits: t.limits.Build,
		KeepFiles: t.KeepFiles, LastValue: t.LastValue, Patience: t.Patience, Caller: t.Caller, Session: t.Session, SessionBox: t.box,
	}
	t.job.CompilerOptions, t.job.Installing, t.job.Preparing = t.CompilerOptions, t.Installing, t.Preparing
	t.job.Terminal = t.Terminal
	if t.KeepFiles {
		t.job.Sink = t.Sink
	}
	if t.job.Changes, err = e.trackChanges(t); err != nil {
		return Result{}, err
	}
	e.Executor.Expect(ctx, &t.job)
	r.result.Language = t.language.Describe().Name
	facts, decision, err := e.decide(ctx, t)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return Result{}, err
	}
	return r.enforce(ctx, t, facts, decision, func(record Record) (Result, error) {
		if t.Admitted != nil {
			t.Admitted(t.scope())
		}
		network := &connectionLog{audit: e.Audit, decision: record}
		if t.Cases != nil {
			return r.executeCases(ctx, network)
		}
		return r.execute(ctx, t, network)
	})
}

// enforce records a decision and acts on it.
func (r *run) enforce(ctx context.Context, t *task, facts Facts, decision Decision, execute func(Record) (Result, error)) (Result, error) {
	r.task, r.facts, r.result.Findings = t, facts, facts.Findings
	covered := decision.Verdict == Ask && r.cover.covers(t)
	if decision.Verdict == Ask && !covered && !r.saidNo() {
		if err := r.acquire(ctx, t.approval(facts, decision), t.record(decision)); err != nil {
			return Result{}, err
		}
	} else if !r.saidNo() {
		r.abandon(ctx)
	}

	var record Record
	var err error
	switch {
	case r.denied():
		return r.refuseDenied(ctx)
	case decision.Verdict == Deny:
		return r.refuse(decision)
	case r.approval.Status == ApprovalPending:
		return Result{}, errPending
	case !r.call.Ticket.Next():
		return Result{}, errRetry
	case covered:
		record = t.approvedRecord(decision, r.cover.approval)
		err = r.engine.record(record)
	case decision.Verdict == Ask:
		record = t.approvedRecord(decision, r.approval)
		if err = r.use(ctx, record); errors.Is(err, ErrConflict) {
			err = errRetry
		}
	default:
		record = t.record(decision)
		err = r.engine.record(record)
	}
	if err != nil {
		return Result{}, err
	}

	result, err := execute(record)
	if auditErr := r.engine.Audit.Append(outcomeRecord(record, result, err)); auditErr != nil {
		result.Message = sentences(result.Message, fmt.Sprintf("The outcome could not be recorded: %v.", auditErr))
	}
	return result, err
}

// approvedRecord is the decision to run what a person approved. Only the policy's own warnings flag it.
func (t *task) approvedRecord(asked Decision, approval Approval) Record {
	return t.record(Decision{Verdict: Allow, Warnings: asked.Warnings}).approvedBy(approval, asked.Warnings)
}

func (r *run) refuseDenied(ctx context.Context) (Result, error) {
	result, err := r.refuse(denial(personSaidNo))
	if err == nil {
		err = r.deliverDenial(ctx)
	}
	return result, err
}

func (r *run) refuse(decision Decision) (Result, error) {
	if err := r.engine.record(r.task.record(decision).about(r.approval)); err != nil {
		return Result{}, err
	}
	result := r.result.refused(decision, r.facts)
	if !r.denied() {
		result.Message = sentences(result.Message, r.task.explainDeniedProject(decision))
	}
	if r.call.Stderr != nil {
		_, _ = io.WriteString(r.call.Stderr, result.Stderr) // the result has it too
	}
	return result, nil
}
