package core

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// EventApproval is the record of a person's decision.
	EventApproval Event = "approval"
	// approvalPoll is how soon a waiting run sees a decision, which any process may have made.
	approvalPoll = 100 * time.Millisecond
	// maxPreview bounds the text of stdin and files that an approval keeps.
	maxPreview = 1 * MiB
)

// seekApproval turns an Ask into a person's verdict, if one is there to be used. Otherwise it leaves a pending approval.
func (e *Engine) seekApproval(ctx context.Context, t *task, id string, facts Facts, asked Decision) (Approval, Decision, error) {
	for {
		approval, err := e.Approvals.Open(ctx, t.approval(id, facts, asked))
		if err != nil || approval.State == ApprovalPending {
			return approval, asked, err
		}
		won, err := e.Approvals.Move(ctx, approval.ID, approval.State, ApprovalUsed, approval.DecidedBy)
		switch {
		case err != nil:
			return approval, asked, err
		case won && approval.State == ApprovalApproved:
			return approval, Decision{Verdict: Allow, Warnings: append([]string{"Approved by " + approval.DecidedBy + "."}, asked.Warnings...)}, nil
		case won:
			return approval, Decision{Verdict: Deny, Reasons: []string{"A person was asked and said no: don't send this again unchanged."}}, nil
		}
	}
}

// awaitDecision reports whether the approval was decided while the front end was willing to wait.
func (e *Engine) awaitDecision(ctx context.Context, ask Asker, approval Approval, runID string) bool {
	if ask == nil {
		return false
	}
	wait := ask(ctx, approval, approval.RunID != runID)
	for deadline := time.Now().Add(wait); ; {
		state, err := e.Approvals.State(ctx, approval.ID)
		if err != nil || state != ApprovalPending || time.Now().After(deadline) {
			return err == nil && state != ApprovalPending && state != ApprovalExpired
		}
		select {
		case <-ctx.Done():
		case <-time.After(approvalPoll):
		}
	}
}

func (t *task) scope() Scope {
	return Scope{
		TimeoutSeconds: t.limits.Timeout.Seconds(), Environment: t.environment.Name, Packages: t.packages, Reaches: orEmpty(t.environment.Grants.Reaches()),
	}
}

func (t *task) approval(runID string, facts Facts, asked Decision) Approval {
	now := time.Now().UTC()
	a := Approval{
		ID: NewID()[:10], State: ApprovalPending, Binding: t.binding(), Caller: t.Caller, RunID: runID, Created: now, Expires: now.Add(t.settings.ApprovalExpiry),
		Title: t.Title, Language: t.language.Describe().Name, Reasons: asked.Reasons, Findings: facts.Findings, Scope: t.scope(),
		Args: t.Args, Session: t.Session, Code: string(t.source.Data), StdinStream: t.Input != nil,
	}
	room := maxPreview
	preview := func(path string, data []byte) Preview {
		p := Preview{Path: path, Bytes: Size(len(data)), Partial: true}
		if file := NewFile(path, data); file.Encoding == EncodingText {
			// No one file may use up the room, or it could hide the rest.
			p.Text = strings.ToValidUTF8(file.Content[:min(len(data), int(room/4))], "")
			p.Partial, room = len(p.Text) < len(data), room-Size(len(p.Text))
		}
		return p
	}
	for _, file := range t.files {
		a.Files = append(a.Files, preview(file.Path, file.Data))
	}
	if t.Stdin != "" {
		a.Stdin = new(preview("", []byte(t.Stdin)))
	}
	return a
}

// binding covers all that decides what a run does, apart from the state of its session and a streamed stdin.
func (t *task) binding() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%#v %q %q %q %d %t %q\n", t.Caller, []string{t.language.Describe().Name, t.Session, t.Origin, t.Title, string(t.settings.Mode)},
		t.Args, t.packages, t.limits, t.Input != nil, fmt.Sprint(t.environment))
	for _, blob := range slices.Concat([]Blob{t.source, {Data: []byte(t.Stdin)}}, t.modules, t.files) {
		fmt.Fprintf(hash, "%q %d\n", blob.Path, len(blob.Data))
		hash.Write(blob.Data)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (r Result) pending(approval Approval) Result {
	r.Status, r.ExitCode, r.ApprovalID = StatusPendingApproval, ExitDenied, approval.ID
	r.Message = sentences(sentences(approval.Reasons...), fmt.Sprintf(
		"The code has not run. A person approves it with `sandbox approvals approve %s` or in the web console, until %s; the same request then runs once.",
		approval.ID, approval.Expires.Local().Format("15:04 MST")))
	if time.Now().After(approval.Expires) {
		r.Status, r.Message = StatusDenied, "Nobody approved the run before its approval expired: send it again to ask anew."
	}
	return r
}

// PendingApprovals implements [Approver].
func (e *Engine) PendingApprovals(ctx context.Context) ([]Approval, error) {
	return e.Approvals.Pending(ctx)
}

// Approval implements [Approver].
func (e *Engine) Approval(ctx context.Context, id string) (Approval, error) {
	return e.Approvals.Get(ctx, id)
}

// Decide implements [Approver]. The run's own record names the approver too, so no approved code runs without that.
func (e *Engine) Decide(ctx context.Context, id string, approve bool, by Caller) error {
	settings, err := e.Settings.Settings()
	if err != nil {
		return err
	}
	approval, err := e.Approvals.Get(ctx, id)
	if err != nil {
		return err
	}
	state, reason := ApprovalDenied, "Denied by %s."
	if approve {
		state, reason = ApprovalApproved, "Approved by %s."
	}
	moved, err := e.Approvals.Move(ctx, id, ApprovalPending, state, by.String())
	if err != nil {
		return err
	}
	if !moved {
		return Errorf(ErrConflict, "the approval %s has been decided already: there is nothing more to do", id)
	}
	return e.Audit.Append(Record{
		Tool: runTool, Allowed: approve, Reason: fmt.Sprintf(reason, by), Mode: settings.Mode, Event: EventApproval,
		Frontend: approval.Caller.Frontend, Caller: approval.Caller.Name, User: approval.Caller.User, RunID: approval.RunID,
		Language: approval.Language, Digest: digest([]byte(approval.Code)), ApprovalID: id, Approver: by.String(),
	})
}
