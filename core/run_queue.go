package core

import "context"

// Ticket is a call's place in a queue, such as that of package runs. The call has a slot when it reaches the engine.
type Ticket interface {
	// Suspend frees the slot of a call that waits for an approval.
	Suspend(ctx context.Context, approval Approval)
	// Next reports whether all earlier calls to the session have ended. Only then may the call's code run.
	Next() bool
	// Resume returns once the call is next, and has a slot again.
	Resume(ctx context.Context) error
}

// unqueued is the ticket of a call that no scheduler has seen.
type unqueued struct{}

func (unqueued) Suspend(context.Context, Approval) {}
func (unqueued) Next() bool                        { return true }
func (unqueued) Resume(ctx context.Context) error  { return ctx.Err() }
