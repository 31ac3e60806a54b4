package core

import (
	"context"
	"time"
)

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
	// Filename is the source's name in the box, if the caller named it.
	Filename string `json:"filename,omitempty"`
	// OutputBytes limits each stream, and Processes the box. Both are zero in an approval that an earlier release stored.
	OutputBytes Size `json:"output_bytes,omitempty"`
	Processes   int  `json:"processes,omitempty"`
	Terminal    bool `json:"terminal,omitempty"`

	// Changes is set for a request to apply changes. Code is then their diff.
	Changes *ChangeSummary `json:"changes,omitempty"`

	// Excerpt is a line of Code, for lists, which leave Code out. It is deleted along with Code.
	Excerpt string `json:"excerpt,omitempty"`

	Code string            `json:"code,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
	// Stdin has no Path. A stream can't be shown, and is not part of the Binding.
	Stdin       *Preview  `json:"stdin,omitempty"`
	StdinStream bool      `json:"stdin_stream,omitempty"`
	Files       []Preview `json:"files,omitempty"`
	// Cases has an item for each time that the program would run, if the request has cases.
	Cases []CasePreview `json:"cases,omitempty"`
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
	// The limits are zero in an approval that an earlier release stored.
	MemoryBytes Size    `json:"memory_bytes,omitempty"`
	DiskBytes   Size    `json:"disk_bytes,omitempty"`
	Mounts      []Mount `json:"mounts,omitempty"`
	// From has the host's files and folders that are copied into the box.
	From    []string `json:"from,omitempty"`
	Workdir string   `json:"workdir,omitempty"`

	CompilerOptions []string `json:"compiler_options,omitempty"`
	// CPUSeconds is zero if only the timeout limits the run.
	CPUSeconds float64 `json:"cpu_seconds,omitempty"`
}

// Preview shows some input to a person.
type Preview struct {
	Path  string `json:"path,omitempty"`
	Bytes Size   `json:"bytes"`
	// Text is empty for what is not text. Partial is true when it is not all of the input.
	Text    string `json:"text,omitempty"`
	Partial bool   `json:"partial,omitempty"`
}

// Asker brings a pending approval to a person's attention. It may have it decided before it returns, and says how much
// longer the call should wait for a decision. Repeated is true when an earlier call asked for the same approval.
type Asker func(ctx context.Context, approval Approval, repeated bool) (wait time.Duration)

// Prompter puts a pending approval to the person who made the call, and waits for their reply. Its context ends when the
// approval is decided elsewhere or expires. It gives false for answered if it could not ask, or got no answer.
type Prompter func(ctx context.Context, approval Approval) (approve, answered bool)

// Answer is the reply of the person who made a call. A yes counts only if the call leads to that very approval. After a
// no the code does not run, whatever anyone else has decided.
type Answer struct {
	ApprovalID string
	Approve    bool
	// Dismissed is true if the person closed the dialog without a yes or a no. The approval then stays pending.
	Dismissed bool
	// By is the call's Caller if it is zero.
	By Caller
}

func (a Answer) no() bool { return !a.Approve && !a.Dismissed }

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
