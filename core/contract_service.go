package core

import "context"

// Service is what front ends call. [Engine] implements it, safely for concurrent use.
type Service interface {
	Approver
	// Run admits, runs and records a call. Whatever the code or the policy did is a Result, a cancelled context
	// included. An error means a bad request or a failure of sandbox itself.
	Run(ctx context.Context, call Call) (Result, error)
	// Check gives the verdict on a call. Nothing runs, and nothing is recorded.
	Check(ctx context.Context, call Call) (Assessment, error)
	// Overview says what can run here. A missing backend or toolchain is part of the answer, not an error.
	Overview(ctx context.Context) (Overview, error)
	// Sessions lists the caller's sessions, the last used first.
	Sessions(ctx context.Context, caller Caller) ([]SessionInfo, error)
	// CloseSession deletes a session's variables and files. It gives [ErrNotFound] if the caller has none of that name.
	CloseSession(ctx context.Context, caller Caller, name string) error
}
