package core

import (
	"cmp"
	"context"
	"time"
)

func (e *Engine) approvals() ApprovalStore {
	if store, ok := e.Approvals.(ApprovalStore); ok {
		return store
	}
	return basicApprovals{e.Approvals}
}

// basicApprovals lets the engine work with a store that has only the methods of [Approvals]. Identical requests then
// share an approval, and an approval's Status is its State.
type basicApprovals struct{ Approvals }

func (b basicApprovals) Claim(ctx context.Context, fresh Approval, _ ClaimChoice, accept func(Approval) error) (Approval, error) {
	approval, err := b.Open(ctx, fresh)
	if err != nil {
		return Approval{}, err
	}
	approval.Status = approval.State
	return approval, accept(approval)
}

func (basicApprovals) Release(context.Context, string, string) error { return nil }

func (b basicApprovals) Update(ctx context.Context, id string, change func(*Approval) error) (Approval, error) {
	approval, err := b.Find(ctx, id)
	from := approval.State
	if err == nil {
		err = change(&approval)
	}
	if err != nil {
		return Approval{}, err
	}
	moved, err := b.Move(ctx, id, from, approval.State, approval.DecidedBy)
	if !moved {
		return Approval{}, cmp.Or(err, Errorf(ErrConflict, "the approval %s has been decided already: there is nothing more to do", id))
	}
	return approval, nil
}

func (b basicApprovals) Find(ctx context.Context, id string) (Approval, error) {
	approval, err := b.Get(ctx, id)
	approval.Status = approval.State
	return approval, err
}

func (b basicApprovals) Unsettled(ctx context.Context) ([]Approval, error) {
	pending, err := b.Pending(ctx)
	for i := range pending {
		pending[i].Status = ApprovalPending
	}
	return pending, err
}

func (basicApprovals) Revision(context.Context) (int64, error) { return time.Now().UnixNano(), nil }
