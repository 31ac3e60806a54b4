package core

import "time"

// Audit keeps the record. It is safe for concurrent use, and when Append fails the code does not run.
type Audit interface {
	// Append sets the record's Timestamp and Prev, and returns once the record is written.
	Append(record Record) error
}

// Event says what a [Record] is about.
type Event string

// A run has a decision, written before any of its code runs, and then, if it was admitted, an outcome.
// A tool call has a decision alone.
const (
	EventDecision Event = "decision"
	EventOutcome  Event = "outcome"
)

// EventApproval is the record of a change to an approval. That it is asked for, or used, is in the run's decision.
const EventApproval Event = "approval"

// BoxRecord is what a run's box was to be given.
type BoxRecord struct {
	LimitFacts
	Mounts []Mount  `json:"mounts,omitempty"`
	From   []string `json:"from,omitempty"`
	// Env has only the variables' names, because their values may be secrets.
	Env      []string `json:"env,omitempty"`
	Workdir  string   `json:"workdir,omitempty"`
	Terminal bool     `json:"terminal,omitempty"`
	// OpenStdin is true for a command that will be sent input without a terminal.
	OpenStdin bool `json:"open_stdin,omitempty"`
	// Cases is how many the run has.
	Cases int `json:"cases,omitempty"`
}

// Record is one line of the audit log.
type Record struct {
	Timestamp time.Time `json:"timestamp"`
	Tool      string    `json:"tool"`
	Allowed   bool      `json:"allowed"`
	Reason    string    `json:"reason"`
	Mode      Mode      `json:"mode"`

	Event    Event   `json:"event"`
	Verdict  Verdict `json:"verdict,omitempty"`
	Flagged  bool    `json:"flagged,omitempty"`
	Frontend string  `json:"frontend"`
	Caller   string  `json:"caller,omitempty"`
	User     string  `json:"user,omitempty"`
	RunID    string  `json:"run_id,omitempty"`
	Language string  `json:"language,omitempty"`
	// Subject says in brief what a tool call is about: a path, a host, a program. It holds nothing else of the input.
	Subject string `json:"subject,omitempty"`
	// Digest is "sha256:" and the hash of the code or the tool's input.
	Digest string `json:"digest,omitempty"`
	Code   string `json:"code,omitempty"`

	Session string `json:"session,omitempty"`
	// Box is in a run's decision.
	Box *BoxRecord `json:"box,omitempty"`
	// Changes is in a decision to apply or discard a change set. The outcome of a run that made one has only its id.
	Changes *ChangeSummary `json:"changes,omitempty"`

	// Approver is who decided on the approval.
	ApprovalID string `json:"approval_id,omitempty"`
	Approver   string `json:"approver,omitempty"`
	// ApprovalStatus is the status that the approval has from this record on.
	ApprovalStatus ApprovalState `json:"approval_status,omitempty"`

	// Outcome is a [Status], or "failed" when sandbox itself could not see the run through.
	Outcome    string `json:"outcome,omitempty"`
	ExitCode   *int   `json:"exit_code,omitempty"`
	Backend    string `json:"backend,omitempty"`
	DurationMS int64  `json:"duration_ms,omitempty"`

	// Prev is the hash of the record before.
	Prev string `json:"prev"`
}
