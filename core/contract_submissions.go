package core

import (
	"context"
	"time"
)

// Submissions keeps requests that are answered later, and their results. A change has reached the disk when its method
// returns. It is safe for concurrent use.
//
// A submission is open until it has a result and needs no notification. Each open one belongs to one process.
type Submissions interface {
	// Add stores all of one owner's submissions as this process's, or none. It gives [ErrBusy] if too many are open.
	Add(ctx context.Context, submissions []Submission) error
	// Get gives [ErrNotFound] for another owner's, and for one that is no longer kept. Request is nil unless asked for.
	Get(ctx context.Context, owner Caller, id string, withRequest bool) (Submission, error)
	// Update stores a submission's Result, Finished and Notify.
	Update(ctx context.Context, submission Submission) error
	// Adopt takes over the open submissions of processes that have ended. It gives their ID and Owner, the oldest first.
	Adopt(ctx context.Context) ([]Submission, error)
	// Expire deletes the old submissions that are not open.
	Expire(ctx context.Context) error
}

// MaxOpenSubmissions is how many of one caller's submissions may be open.
const MaxOpenSubmissions = 10_000

// Submission is a stored request. Its front end chooses the format of Request and Result.
type Submission struct {
	ID    string
	Owner Caller
	// Token is the one that it came with. It runs only while that is valid.
	Token           Token
	Request, Result []byte
	// Notify is true while someone has yet to be told of the result.
	Notify            bool
	Created, Finished time.Time
}
