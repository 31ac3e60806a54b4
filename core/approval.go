package core

import (
	"context"
	"time"
)

// Approvals keeps approvals for all of a user's processes. It is safe for concurrent use.
type Approvals interface {
	// Open gives the unexpired approval that has this one's Binding and is not used. If there is none, it stores this one.
	Open(ctx context.Context, approval Approval) (Approval, error)
	// Get gives [ErrNotFound] for an approval that has expired too.
	Get(ctx context.Context, id string) (Approval, error)
	// State is the cheap part of Get.
	State(ctx context.Context, id string) (ApprovalState, error)
	// Pending lists everyone's, the oldest first, without their code and input.
	Pending(ctx context.Context) ([]Approval, error)
	// Move changes an unexpired approval's state if it is in the state from. Of many that race, one wins.
	Move(ctx context.Context, id string, from, to ApprovalState, decidedBy string) (moved bool, err error)
}

// ApprovalStore is [Approvals] that also keep how each approval ended and who waits for it. The engine needs these
// methods to give identical requests an approval each, and to record a change before it takes effect.
type ApprovalStore interface {
	Approvals
	// Claim makes fresh.RunID the waiter of an open approval that has fresh.Binding and no other waiter. It takes the one
	// with the preferred id if it can, and stores fresh if there is none. Nothing changes unless accept returns nil.
	Claim(ctx context.Context, fresh Approval, preferred string, accept func(Approval) error) (Approval, error)
	// Release ends a run's claim. The claims of a process also end with it.
	Release(ctx context.Context, id, runID string) error
	// Update has change edit an approval's State, Status, DecidedBy and LastChange, and no other update comes between.
	// Nothing changes unless change returns nil.
	Update(ctx context.Context, id string, change func(*Approval) error) (Approval, error)
	// Find is Get, but also gives an approval that is past its expiry.
	Find(ctx context.Context, id string) (Approval, error)
	// Unsettled lists the approvals that are pending or approved, overdue ones too, without their code and input.
	Unsettled(ctx context.Context) ([]Approval, error)
	// Revision is cheap, and differs soon after any process has changed an approval.
	Revision(ctx context.Context) (int64, error)
}

// Withdrawer is an [Approver] that can also take a request back.
type Withdrawer interface {
	// Withdraw ends an approval that is pending or approved, and does nothing to any other.
	Withdraw(ctx context.Context, id string, why Cancellation) error
}

// Approver is what front ends call to let a person decide. It checks no rights: that is the front end's part.
type Approver interface {
	// PendingApprovals lists everyone's, the oldest first, without their code and input.
	PendingApprovals(ctx context.Context) ([]Approval, error)
	// Approval gives [ErrNotFound] for an unknown id. An approval is kept for a day after its expiry.
	Approval(ctx context.Context, id string) (Approval, error)
	// Decide approves or denies, and records who did. It gives [ErrConflict] for an approval that is not pending.
	Decide(ctx context.Context, id string, approve bool, by Caller) error
}

// ApprovalState is how far an approval has come.
type ApprovalState string

// An approval is decided once, and the decision answers one request. approval_state.go has the transitions.
const (
	ApprovalPending  ApprovalState = "pending"
	ApprovalApproved ApprovalState = "approved"
	ApprovalDenied   ApprovalState = "denied"
	ApprovalUsed     ApprovalState = "used"
	ApprovalExpired  ApprovalState = "expired"
	// ApprovalWithdrawn is only ever a Status.
	ApprovalWithdrawn ApprovalState = "withdrawn"
)

// DefaultApprovalExpiry is how long an approval lasts from when it was asked for, unless config says otherwise.
const DefaultApprovalExpiry = 15 * time.Minute

// Approval is a request that waits for a person, with all that they need to judge it.
type Approval struct {
	ID string `json:"id"`
	// Status is the approval's place in its life.
	Status ApprovalState `json:"status" enum:"pending,approved,denied,withdrawn,expired,used"`
	// State is coarser than Status: it is also "used" once the request was withdrawn, or has been told of a denial.
	State ApprovalState `json:"state"`
	// LastChange says how the approval came to its Status. It is zero while the approval is pending.
	LastChange ApprovalChange `json:"last_change,omitzero"`
	// Waiting is true while a run waits for the decision. Otherwise the code runs only if its request is sent again.
	Waiting bool `json:"waiting"`
	// Token names the token that the request came with, if any.
	Token string `json:"-"`
	// Binding is a digest of the caller, the whole request and its resolved environment.
	Binding   string    `json:"-"`
	Caller    Caller    `json:"caller"`
	RunID     string    `json:"run_id"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
	DecidedBy string    `json:"decided_by,omitempty"`

	Title    string    `json:"title,omitempty"`
	Language string    `json:"language"`
	Reasons  []string  `json:"reasons"`
	Findings []Finding `json:"findings"`
	Scope
	Args    []string `json:"args,omitempty"`
	Session string   `json:"session,omitempty"`

	Code string `json:"code,omitempty"`
	// Stdin has no Path. A stream can't be shown, and is not part of the Binding.
	Stdin       *Preview  `json:"stdin,omitempty"`
	StdinStream bool      `json:"stdin_stream,omitempty"`
	Files       []Preview `json:"files,omitempty"`
}

// ApprovalChange says who changed an approval, why and when.
type ApprovalChange struct {
	// By is empty where nobody did, as at expiry.
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// Scope is what a run would be given.
type Scope struct {
	TimeoutSeconds float64  `json:"timeout_seconds"`
	Environment    string   `json:"environment,omitempty"`
	Packages       []string `json:"packages,omitempty"`
	// Reaches has a phrase for each host and service that the box may reach.
	Reaches []string `json:"reaches"`
}

// Preview shows some input to a person.
type Preview struct {
	Path  string `json:"path,omitempty"`
	Bytes Size   `json:"bytes"`
	// Text is empty for what is not text. Partial holds when it is not all of the input.
	Text    string `json:"text,omitempty"`
	Partial bool   `json:"partial,omitempty"`
}

// Asker brings a pending approval to a person's attention. It may have it decided before it returns, and says how much
// longer the call should wait for a decision. Repeated holds when an earlier call asked for the same approval.
type Asker func(ctx context.Context, approval Approval, repeated bool) (wait time.Duration)

// Prompter puts a pending approval to the person who made the call, and waits for their word. Its context ends when the
// approval is decided elsewhere or expires. It gives false for answered if it could not ask, or got no answer.
type Prompter func(ctx context.Context, approval Approval) (approve, answered bool)

// Answer is the word of the person who made a call. A yes counts only if the call leads to that very approval. After a
// no the code does not run, whatever anyone else has decided.
type Answer struct {
	ApprovalID string
	Approve    bool
	// By is the call's Caller if it is zero.
	By Caller
}

// Cancellation is the cause of a call's context, for a front end that can say who cancelled it and why.
type Cancellation struct { //nolint:errname // it is a context's cause, and never returned as a failure
	// By is zero where no person did.
	By Caller
	// Reason is a sentence.
	Reason string
	// KeepApproval leaves the call's approval open, so that the same request can use it later.
	KeepApproval bool
}

func (c Cancellation) Error() string { return c.Reason }
