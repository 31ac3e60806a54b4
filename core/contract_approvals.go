package core

import "context"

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
	// Claim makes fresh.RunID the waiter of an open approval that has fresh.Binding and no other waiter, and stores fresh if
	// there is none. Nothing changes unless accept returns nil.
	Claim(ctx context.Context, fresh Approval, choice ClaimChoice, accept func(Approval) error) (Approval, error)
	// Release ends a run's claim. The claims of a process also end with it.
	Release(ctx context.Context, id, runID string) error
	// Update has change edit an approval's State, Status, DecidedBy and LastChange, or put back its code and input,
	// and no other update comes between.
	// Nothing changes unless change returns nil.
	Update(ctx context.Context, id string, change func(*Approval) error) (Approval, error)
	// Find is Get, but also gives an approval that is past its expiry.
	Find(ctx context.Context, id string) (Approval, error)
	// Unsettled lists the approvals that are pending or approved, overdue ones too, without their code and input.
	Unsettled(ctx context.Context) ([]Approval, error)
	// Revision is cheap, and differs soon after any process has changed an approval.
	Revision(ctx context.Context) (int64, error)
}

// ClaimChoice says which of several approvals a request takes.
type ClaimChoice struct {
	// Preferred is the id of the one to take if it can be had.
	Preferred string
	// OnlyDecided passes over the other pending ones.
	OnlyDecided bool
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
