package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// approvalTransitions is the whole state machine. A used approval is approved again only if none of its code started.
var approvalTransitions = map[ApprovalState][]ApprovalState{
	ApprovalPending:  {ApprovalApproved, ApprovalDenied, ApprovalWithdrawn, ApprovalExpired},
	ApprovalApproved: {ApprovalUsed, ApprovalWithdrawn, ApprovalExpired},
	ApprovalUsed:     {ApprovalApproved},
}

// transition is one change of an approval's status.
type transition struct {
	// from narrows the statuses that the state machine allows, if it is set.
	from, to   ApprovalState
	by, reason string
	// record, if set, is written in place of an approval record.
	record *Record
	// content, if set, has the code and input that the store dropped when the approval was used.
	content *Approval
}

// transition is the only way that an approval's status changes. The record is written first, and if that fails nothing
// changes. It gives [ErrConflict], with the approval as it is, if the change is not allowed.
func (e *Engine) transition(ctx context.Context, id string, change transition) (current Approval, err error) {
	// A broken config must not keep a request from being withdrawn. The record then has no mode.
	settings, _ := e.Settings.Settings()
	changed, err := e.approvals().Update(context.WithoutCancel(ctx), id, func(a *Approval) error {
		current = a.asOf(time.Now())
		allowed := slices.Contains(approvalTransitions[a.Status], change.to) && (change.from == "" || change.from == a.Status)
		if !allowed || a.overdue(time.Now()) != (change.to == ApprovalExpired) {
			return Errorf(ErrConflict, "the approval %s has been decided already, and is %s: there is nothing more to do", id, current.Status)
		}
		if a.Status == ApprovalPending && (change.to == ApprovalApproved || change.to == ApprovalDenied) {
			a.DecidedBy = change.by
		}
		a.Status, a.State = change.to, change.to
		if change.to == ApprovalWithdrawn {
			a.State = ApprovalUsed
		}
		a.LastChange = ApprovalChange{By: change.by, Reason: change.reason, At: time.Now().UTC()}
		if c := change.content; c != nil {
			a.Code, a.Args, a.Stdin, a.Files, a.Env = c.Code, c.Args, c.Stdin, c.Files, c.Env
		}
		record := a.record(settings.Mode)
		if change.record != nil {
			record = *change.record
		}
		if err := e.Audit.Append(record); err != nil {
			return Errorf(ErrUnavailable, "the approval %s was not %s, because that could not be recorded: %w", id, change.to, err)
		}
		return nil
	})
	if err != nil {
		return current, err
	}
	return changed, nil
}

func (a Approval) record(mode Mode) Record {
	record := Record{
		Tool: runTool, Allowed: a.Status == ApprovalApproved, Reason: a.LastChange.Reason, Mode: mode, Event: EventApproval,
		Frontend: a.Caller.Frontend, Caller: a.Caller.Name, User: a.Caller.User, RunID: a.RunID,
		Language: a.Language, ApprovalID: a.ID, Approver: a.DecidedBy, ApprovalStatus: a.Status,
	}
	if a.Changes != nil {
		record.Tool, record.Language, record.Subject, record.Digest = applyTool, "", a.Changes.ID, a.Changes.Digest
	} else if a.Code != "" {
		record.Digest = digest([]byte(a.Code))
	}
	if a.Status == ApprovalDenied {
		record.Verdict = Deny
	}
	return record
}

// open reports whether the approval could still let code run.
func (a Approval) open() bool { return a.Status == ApprovalPending || a.Status == ApprovalApproved }

func (a Approval) overdue(now time.Time) bool { return a.open() && !now.Before(a.Expires) }

// asOf shows an overdue approval as expired, whether or not that has been recorded yet.
func (a Approval) asOf(now time.Time) Approval {
	if a.overdue(now) {
		a.LastChange = ApprovalChange{Reason: a.expiry().reason, At: a.Expires}
		a.Status, a.State = ApprovalExpired, ApprovalExpired
	}
	a.Waiting = a.Waiting && a.open()
	return a
}

func (a Approval) expiry() transition {
	why := "nobody had decided"
	if a.Status == ApprovalApproved {
		why = "it was approved, but its request was not sent again"
	}
	// The reason is stored as text and read in any time zone, so it has no time of day.
	return transition{to: ApprovalExpired, reason: fmt.Sprintf("Expired %s after it was asked for: %s.", a.Expires.Sub(a.Created), why)}
}

// expire records an overdue approval's expiry. If that fails it lets no code run all the same, and the next look tries again.
func (e *Engine) expire(ctx context.Context, a Approval) Approval {
	if a.overdue(time.Now()) {
		_, _ = e.transition(ctx, a.ID, a.expiry())
	}
	return a.asOf(time.Now())
}

// openApprovals lists those that are pending or approved, and records the expiry of the overdue.
func (e *Engine) openApprovals(ctx context.Context) ([]Approval, error) {
	all, err := e.approvals().Unsettled(ctx)
	open := []Approval{}
	for _, a := range all {
		if a = e.expire(ctx, a); a.open() {
			open = append(open, a)
		}
	}
	return open, err
}

// PendingApprovals implements [Approver].
func (e *Engine) PendingApprovals(ctx context.Context) ([]Approval, error) {
	open, err := e.openApprovals(ctx)
	return slices.DeleteFunc(open, func(a Approval) bool { return a.Status != ApprovalPending }), err
}

// Approval implements [Approver].
func (e *Engine) Approval(ctx context.Context, id string) (Approval, error) {
	approval, err := e.approvals().Find(ctx, id)
	if err != nil {
		return Approval{}, err
	}
	return e.expire(ctx, approval), nil
}

// Decide implements [Approver].
func (e *Engine) Decide(ctx context.Context, id string, approve bool, by Caller) error {
	if _, err := e.Settings.Settings(); err != nil {
		return err
	}
	change := transition{from: ApprovalPending, to: ApprovalDenied, by: by.String(), reason: fmt.Sprintf("Denied by %s.", by)}
	if approve {
		change.to, change.reason = ApprovalApproved, fmt.Sprintf("Approved by %s.", by)
	}
	approval, err := e.transition(ctx, id, change)
	if approval.Status == ApprovalExpired {
		_, _ = e.Approval(ctx, id) // this records the expiry
		return Errorf(ErrNotFound, "the approval %s has expired: send the request again", id)
	}
	return err
}

// Withdraw implements [Withdrawer].
func (e *Engine) Withdraw(ctx context.Context, id string, why Cancellation) error {
	change := transition{to: ApprovalWithdrawn, reason: why.Reason}
	if why.By != (Caller{}) {
		change.by, change.reason = why.By.String(), fmt.Sprintf("Withdrawn by %s. %s", why.By, why.Reason)
	}
	if _, err := e.transition(ctx, id, change); !errors.Is(err, ErrConflict) {
		return err
	}
	return nil
}

// WithdrawApproval takes a request back at a person's wish. It gives [ErrConflict] if the request has ended otherwise.
func WithdrawApproval(ctx context.Context, approver Approver, id string, by Caller) error {
	withdrawer, can := approver.(Withdrawer)
	if !can {
		return Errorf(ErrUnsuited, "this service can't withdraw approvals: let the request expire")
	}
	if err := withdrawer.Withdraw(ctx, id, Cancellation{By: by, Reason: "It can no longer be used."}); err != nil {
		return err
	}
	approval, err := approver.Approval(ctx, id)
	if err == nil && approval.Status != ApprovalWithdrawn {
		return Errorf(ErrConflict, "the approval %s is %s, so there is nothing to withdraw", id, approval.Status)
	}
	return err
}

// NoApproval is the error for an approval that is not there, or is not the asker's to see.
func NoApproval(id string) error {
	return Errorf(ErrNotFound, "there is no approval %.40q: check the id, or if it has expired send the request again", id)
}
