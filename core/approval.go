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

// Approver is what front ends call to let a person decide. It checks no rights: that is the front end's part.
type Approver interface {
	// PendingApprovals lists everyone's, the oldest first, without their code and input.
	PendingApprovals(ctx context.Context) ([]Approval, error)
	// Approval gives [ErrNotFound] for an unknown or expired id.
	Approval(ctx context.Context, id string) (Approval, error)
	// Decide approves or denies, and records who did. It gives [ErrConflict] for an approval that is not pending.
	Decide(ctx context.Context, id string, approve bool, by Caller) error
}

// ApprovalState is how far an approval has come.
type ApprovalState string

// An approval is decided once, and the decision answers one request.
const (
	ApprovalPending  ApprovalState = "pending"
	ApprovalApproved ApprovalState = "approved"
	ApprovalDenied   ApprovalState = "denied"
	ApprovalUsed     ApprovalState = "used"
	ApprovalExpired  ApprovalState = "expired"
)

// DefaultApprovalExpiry is how long an approval lasts from when it was asked for, unless config says otherwise.
const DefaultApprovalExpiry = 15 * time.Minute

// Approval is a request that waits for a person, with all that they need to judge it.
type Approval struct {
	ID    string        `json:"id"`
	State ApprovalState `json:"state"`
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
