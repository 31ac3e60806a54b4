package core

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// These bound what an approval keeps of a change set.
const (
	maxReviewedDiff  = 256 * KiB
	maxReviewedPaths = 1000
)

// application is one request to apply changes, on its way through the engine.
type application struct {
	claim
	request ChangeCall
}

// ApplyChanges implements [ChangeService].
func (e *Engine) ApplyChanges(ctx context.Context, call ChangeCall) (ApplyResult, error) {
	a := &application{request: call, claim: claim{engine: e, call: Call{
		ID: NewID(), Caller: call.Caller, Ask: call.Ask, Prompt: call.Prompt, Dialog: call.Dialog, Answer: call.Answer, Token: call.Token,
	}}}
	recovered := sentences(e.recoverFor(ctx, call.Caller, call.LocalUser)...)
	result, err := a.loop(ctx)
	switch {
	case err != nil && ctx.Err() != nil && !a.spent:
		result, err = ApplyResult{Status: StatusCancelled, Message: "The request was cancelled, and nothing was applied."}, nil
	case errors.Is(err, ErrConflict), errors.Is(err, ErrNotFound):
		a.abandon(ctx)
	}
	if problem := a.end(ctx); problem != nil {
		result.Message = sentences(result.Message, fmt.Sprintf("Its approval is still open: %v.", problem))
	}
	if err != nil && recovered != "" {
		err = fmt.Errorf("%w. %s", err, recovered)
	}
	result.Message, result.Applied, result.Protected = sentences(recovered, result.Message), orEmpty(result.Applied), orEmpty(result.Protected)
	return result, err
}

// loop decides again after a wait, because the settings and the host's files may have changed meanwhile.
func (a *application) loop(ctx context.Context) (ApplyResult, error) {
	if a.saidNo() {
		if err := a.applyAnswer(ctx); err != nil {
			return ApplyResult{}, err
		}
	}
	for {
		result, err := a.attempt(ctx)
		switch {
		case errors.Is(err, errPending):
			if err := cmp.Or(a.await(ctx), ctx.Err()); err != nil {
				return ApplyResult{}, err
			}
			if !a.denied() && a.approval.Status != ApprovalApproved {
				return unapprovedChanges(a.approval), nil
			}
		case !errors.Is(err, errRetry):
			return result, err
		}
	}
}

func (a *application) attempt(ctx context.Context) (ApplyResult, error) {
	e := a.engine
	p, err := e.decideChanges(ctx, a.request)
	switch {
	case err != nil:
		return ApplyResult{}, err
	case a.denied():
		return a.refuseDenied(ctx, p)
	case p.decision.Verdict == Deny:
		a.abandon(ctx)
		return a.refuse(p, p.decision)
	case p.decision.Verdict == Allow:
		a.abandon(ctx)
		record := a.record(p, p.decision)
		if err := e.Audit.Append(record); err != nil {
			return ApplyResult{}, Errorf(ErrUnavailable, "the changes were not applied, because that could not be recorded: %w", err)
		}
		return a.write(ctx, p, record)
	}

	// Nobody is asked about changes that can't be applied.
	if err := e.Changes.Check(ctx, p.set.ID, p.skip()); err != nil {
		return ApplyResult{}, err
	}
	fresh, err := a.newApproval(ctx, p)
	if err == nil {
		err = a.acquire(ctx, fresh, a.record(p, p.decision))
	}
	switch {
	case err != nil:
		return ApplyResult{}, err
	case a.denied():
		return a.refuseDenied(ctx, p)
	case a.approval.Status == ApprovalPending:
		return ApplyResult{}, errPending
	}
	record := a.record(p, Decision{Verdict: Allow, Warnings: p.decision.Warnings}).approvedBy(a.approval, p.decision.Warnings)
	if err := a.use(ctx, record); errors.Is(err, ErrConflict) {
		return ApplyResult{}, errRetry
	} else if err != nil {
		return ApplyResult{}, err
	}
	return a.write(ctx, p, record)
}

func (a *application) record(p *changePlan, decision Decision) Record {
	record := changeRecord(applyTool, p.settings.Mode, a.call.Caller, a.call.ID).decided(decision)
	record.describeChanges(p.set, p.applied, p.protected)
	return record
}

// newApproval is bound to the caller, the change set's content and the paths that are held back.
func (a *application) newApproval(ctx context.Context, p *changePlan) (Approval, error) {
	diff, partial, err := PreviewDiff(maxReviewedDiff, func(w io.Writer) error { return a.engine.Changes.Diff(ctx, p.set.ID, w) })
	summary := summarizeChanges(p.set, p.applied, p.protected, maxReviewedPaths)
	summary.PartialDiff, summary.AllowProtected = partial, a.request.AllowProtected
	binding := fmt.Appendf(nil, "%s %q %q", applyTool, []string{
		a.call.Caller.Frontend, a.call.Caller.Name, a.call.Caller.User, string(p.settings.Mode), p.set.ID, p.set.Digest,
	}, p.skip())
	now := time.Now().UTC()
	return Approval{
		ID: NewID()[:10], State: ApprovalPending, Status: ApprovalPending, Binding: fmt.Sprintf("%x", sha256.Sum256(binding)),
		Caller: a.call.Caller, Token: a.call.Token, RunID: a.call.ID, Created: now, Expires: now.Add(p.settings.ApprovalExpiry),
		Title: "Apply changes: " + CountChanges(p.applied), Language: "diff", Code: diff, Changes: summary, Session: p.set.Session,
		Reasons: append(orEmpty(p.decision.Reasons), p.decision.Warnings...), Findings: []Finding{}, Scope: Scope{Reaches: []string{}},
	}, err
}

// write applies changes whose decision is on record.
func (a *application) write(ctx context.Context, p *changePlan, decision Record) (ApplyResult, error) {
	remaining, err := a.engine.Changes.Apply(ctx, p.set.ID, p.skip())
	done := fmt.Sprintf("The changes are applied: %s.", CountChanges(p.applied))
	result := ApplyResult{
		Status: StatusOK, Applied: p.applied, Protected: p.protected, RemainingID: remaining, ApprovalID: a.approval.ID,
		Message: sentences(done, p.explainProtected(remaining)),
	}
	if auditErr := a.engine.Audit.Append(decision.changeOutcome(done, err)); auditErr != nil {
		result.Message = sentences(result.Message, fmt.Sprintf("The outcome could not be recorded: %v.", auditErr))
	}
	if err != nil {
		return ApplyResult{}, err
	}
	return result, nil
}

func (a *application) refuseDenied(ctx context.Context, p *changePlan) (ApplyResult, error) {
	result, err := a.refuse(p, denial(personSaidNo))
	if err == nil {
		err = a.deliverDenial(ctx)
	}
	return result, err
}

func (a *application) refuse(p *changePlan, decision Decision) (ApplyResult, error) {
	if err := a.engine.Audit.Append(a.record(p, decision).about(a.approval)); err != nil {
		return ApplyResult{}, Errorf(ErrUnavailable, "the changes were not applied, and that could not be recorded: %w", err)
	}
	result := ApplyResult{Status: StatusDenied, Message: sentences(decision.Reasons...), Protected: p.protected, ApprovalID: a.approval.ID}
	if len(p.applied) == 0 {
		result.Message, result.RemainingID = sentences(result.Message, p.explainProtected(p.set.ID)), p.set.ID
	}
	return result, nil
}

func (p *changePlan) explainProtected(id string) string {
	protected, reason := p.protected, "could make the host run code later"
	if len(protected) == 0 {
		return ""
	}
	if p.holdsMove {
		reason += ", or were moved to a path that could"
	}
	const mostNamed = 5
	var names []string
	for _, change := range protected[:min(len(protected), mostNamed)] {
		names = append(names, fmt.Sprintf("%.200q", change.Path))
	}
	if more := len(protected) - mostNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("Not applied, because they %s: %s. "+
		"Only the user can apply them, with `sandbox changes apply --allow-protected %s`.", reason, strings.Join(names, ", "), id)
}

// HowToApply says how to use an approval of changes that no request is waiting for. Repeating sandbox exec would not do,
// because that makes another change set.
func (a Approval) HowToApply() string {
	switch {
	case a.Changes == nil || a.Caller.Frontend != "cli":
		return "the same request applies the changes"
	case a.Changes.AllowProtected:
		return fmt.Sprintf("`sandbox changes apply --allow-protected %s` applies the changes", a.Changes.ID)
	}
	return fmt.Sprintf("`sandbox changes apply %s` applies the changes", a.Changes.ID)
}

// unapprovedChanges is the result of a request whose approval is pending still, or has ended without a decision.
func unapprovedChanges(approval Approval) ApplyResult {
	result := ApplyResult{ApprovalID: approval.ID}
	switch approval.Status {
	case ApprovalPending:
		result.Status, result.Message = StatusPendingApproval, sentences(sentences(approval.Reasons...), fmt.Sprintf(
			"Nothing is applied yet. A person reads the diff with `sandbox approvals show %s`, and approves it with `sandbox approvals approve %[1]s` "+
				"or in the web console, until %s; after that, %s.", approval.ID, approval.Expires.Local().Format("15:04 MST"), approval.HowToApply()))
	case ApprovalExpired:
		result.Status, result.Message = StatusDenied, "The approval expired before the changes could be applied: send the request again to ask again."
	default:
		result.Status, result.Message = StatusCancelled, sentences("Nothing was applied.", approval.LastChange.Reason)
	}
	return result
}
