package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// approvalPoll is how soon a waiting run sees a decision, which any process may have made.
const approvalPoll = 100 * time.Millisecond

const personSaidNo = "A person was asked and said no: don't send this again unchanged."

// claim is one run's hold on an approval. While it lasts, no identical request can take that approval.
type claim struct {
	engine *Engine
	call   Call
	// approval is as it was last seen, and zero until the policy asks.
	approval Approval
	// spent is true once this run, and no other, has used the approval.
	spent bool
}

func (c *claim) held() bool { return c.approval.ID != "" }

func (c *claim) denied() bool { return c.saidNo() || c.approval.Status == ApprovalDenied }

func (c *claim) saidNo() bool { return c.call.Answer != nil && c.call.Answer.no() }

// acquire finds or makes the approval for a request. The ask is recorded before anyone can see a new approval.
func (c *claim) acquire(ctx context.Context, fresh Approval, ask Record) error {
	e, preferred := c.engine, c.approval.ID
	if c.call.Answer != nil {
		preferred = cmp.Or(preferred, c.call.Answer.ApprovalID)
	}
	if _, err := e.openApprovals(ctx); err != nil { // nothing else may come by to record expiries
		return err
	}
	choice := ClaimChoice{Preferred: preferred, OnlyDecided: c.call.Dialog != nil && c.call.Dialog(fresh)}
	approval, err := e.approvals().Claim(ctx, fresh, choice, func(a Approval) error {
		if a.Status != ApprovalPending {
			return nil
		}
		return e.record(ask.about(a))
	})
	if err != nil {
		return err
	}
	if approval.ID != c.approval.ID {
		c.abandon(ctx)
	}
	c.approval = approval
	if answer := c.call.Answer; answer != nil && !answer.Dismissed && answer.ApprovalID == approval.ID && approval.Status == ApprovalPending {
		return c.applyAnswer(ctx)
	}
	return nil
}

// applyAnswer decides as the caller did. A no that comes after another's yes withdraws the request.
func (c *claim) applyAnswer(ctx context.Context) error {
	e, answer := c.engine, *c.call.Answer
	by := cmp.Or(answer.By, c.call.Caller)
	approval, err := e.Approval(ctx, answer.ApprovalID)
	if errors.Is(err, ErrNotFound) || err == nil && approval.Caller != c.call.Caller {
		return nil
	}
	if err == nil {
		err = e.Decide(ctx, approval.ID, answer.Approve, by)
	}
	if errors.Is(err, ErrConflict) && !answer.Approve {
		err = e.Withdraw(ctx, approval.ID, Cancellation{By: by, Reason: "They answered no."})
	}
	if err != nil && !errors.Is(err, ErrConflict) && !errors.Is(err, ErrNotFound) {
		return err
	}
	c.approval.ID = approval.ID
	return c.refresh(ctx)
}

// refresh reads the approval again. One that is no longer stored ends the run, and that is recorded.
func (c *claim) refresh(ctx context.Context) error {
	approval, err := c.engine.Approval(context.WithoutCancel(ctx), c.approval.ID)
	switch {
	case errors.Is(err, ErrNotFound):
		if c.approval = c.approval.asOf(time.Now()); c.approval.open() {
			c.approval.Status, c.approval.LastChange = ApprovalWithdrawn, ApprovalChange{Reason: "The approval is gone from the database, which was moved or replaced."}
			settings, _ := c.engine.Settings.Settings()
			return c.engine.record(c.approval.record(settings.Mode))
		}
	case err != nil:
		return err
	default:
		c.approval = approval
	}
	return nil
}

// refreshIfEnded spares a pending approval the cost of reading its code and input again.
func (c *claim) refreshIfEnded(ctx context.Context) error {
	if state, err := c.engine.Approvals.State(context.WithoutCancel(ctx), c.approval.ID); err != nil || state == ApprovalPending {
		return err
	}
	return c.refresh(ctx)
}

// use spends the approval on the run whose decision is given, and records that. It gives [ErrConflict] if the approval
// has ended meanwhile.
func (c *claim) use(ctx context.Context, decision Record) error {
	approval, err := c.engine.transition(ctx, c.approval.ID, transition{
		to: ApprovalUsed, by: c.call.Caller.String(), reason: fmt.Sprintf("Used by the run %s.", c.call.ID), record: &decision,
	})
	if err == nil {
		c.approval, c.spent = approval, true
	}
	return err
}

// deliverDenial marks a denial as having answered its request, so that the next such request asks again.
func (c *claim) deliverDenial(ctx context.Context) error {
	if c.approval.State != ApprovalDenied {
		return nil
	}
	_, err := c.engine.approvals().Update(context.WithoutCancel(ctx), c.approval.ID, func(a *Approval) error {
		a.State = ApprovalUsed
		return nil
	})
	return err
}

// restore gives back an approval under which no code started. If that fails it stays used, which lets nothing run.
func (c *claim) restore(ctx context.Context) {
	if !c.spent {
		return
	}
	change := transition{from: ApprovalUsed, to: ApprovalApproved, reason: "No code started, so the approval is still valid.", content: &c.approval}
	if approval, err := c.engine.transition(ctx, c.approval.ID, change); err == nil {
		c.approval = approval
	}
}

// abandon withdraws an approval that the run has no more use for, so that no later request can spend it.
func (c *claim) abandon(ctx context.Context) {
	if c.approval.open() {
		// It covers only what a person was shown, and expires in any case.
		_ = c.engine.Withdraw(ctx, c.approval.ID, Cancellation{Reason: "The request, the settings or the policy changed while the run waited."})
	}
	c.release(ctx)
	c.approval = Approval{}
}

func (c *claim) release(ctx context.Context) {
	if c.approval.open() || c.approval.State == ApprovalDenied {
		_ = c.engine.approvals().Release(context.WithoutCancel(ctx), c.approval.ID, c.call.ID) // the claim ends with the process too
	}
}

// end lets go of the approval, and withdraws it if the run was cancelled.
func (c *claim) end(ctx context.Context) error {
	defer c.release(ctx)
	if ctx.Err() == nil || !c.approval.open() {
		return nil
	}
	why, known := errors.AsType[Cancellation](context.Cause(ctx))
	if !known {
		why = Cancellation{By: c.call.Caller, Reason: CancelledMessage}
	}
	if why.KeepApproval {
		return nil
	}
	return c.engine.Withdraw(ctx, c.approval.ID, why)
}

// await brings the pending approval to a person, and waits for as long as the front end wants.
func (c *claim) await(ctx context.Context) error {
	if c.call.Prompt != nil {
		if err := c.prompt(ctx); err != nil || c.approval.Status != ApprovalPending {
			return err
		}
	}
	if c.call.Ask == nil || ctx.Err() != nil {
		return nil
	}
	patient, cancel := context.WithTimeout(ctx, c.call.Ask(ctx, c.approval, c.approval.RunID != c.call.ID))
	defer cancel()
	return c.watch(patient)
}

func (c *claim) prompt(ctx context.Context) error {
	open, end := context.WithCancel(ctx)
	defer end()
	answers, approval := make(chan *Answer, 1), c.approval
	go func() {
		defer end()
		defer close(answers)
		if approve, answered := c.call.Prompt(open, approval); answered {
			answers <- &Answer{ApprovalID: approval.ID, Approve: approve}
		}
	}()
	err := c.watch(open)
	end()
	if answer := <-answers; answer != nil && err == nil {
		c.call.Answer = answer
		return c.applyAnswer(ctx)
	}
	return err
}

// watch returns when the approval is no longer pending, or the context has ended.
func (c *claim) watch(ctx context.Context) error {
	for seen := int64(-1); ; {
		revision, err := c.engine.approvals().Revision(context.WithoutCancel(ctx))
		if err == nil && (revision != seen || ctx.Err() != nil || c.approval.overdue(time.Now())) {
			seen, err = revision, c.refreshIfEnded(ctx)
		}
		if err != nil || c.approval.Status != ApprovalPending || ctx.Err() != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(approvalPoll):
		}
	}
}

// unapproved is the result of a run whose approval is pending still, or has ended without a decision.
func (r Result) unapproved(approval Approval) Result {
	r.ExitCode, r.ApprovalID = ExitDenied, approval.ID
	switch approval.Status {
	case ApprovalExpired:
		r.Status, r.Message = StatusDenied, "The run's approval expired before the code could run: send the request again to ask again."
	case ApprovalWithdrawn:
		r = r.cancelled()
		r.Message = sentences("The code has not run.", approval.LastChange.Reason)
	default:
		r.Status, r.Message = StatusPendingApproval, sentences(sentences(approval.Reasons...), fmt.Sprintf(
			"The code has not run. A person approves it with `sandbox approvals approve %s` or in the web console, until %s; the same request then runs once.",
			approval.ID, approval.Expires.Local().Format("15:04 MST")))
	}
	return r
}
