package core

import (
	"context"
	"io"
)

// ChangeService is a [Service] that also reviews and applies what runs did to their edit mounts. A change set that is
// another caller's gives [ErrNotFound].
type ChangeService interface {
	// ChangeSets lists the newest first. It ignores the call's ID.
	ChangeSets(ctx context.Context, call ChangeCall) ([]ChangeSet, error)
	ChangeSet(ctx context.Context, call ChangeCall) (ChangeSet, error)
	// DiffChanges writes a unified diff, with its bytes as they are.
	DiffChanges(ctx context.Context, call ChangeCall, w io.Writer) error
	// ApplyChanges admits, records and writes a change set. What the policy or a person said is in the result. It gives
	// [ErrConflict] if one of the files has changed on the host.
	ApplyChanges(ctx context.Context, call ChangeCall) (ApplyResult, error)
	DiscardChanges(ctx context.Context, call ChangeCall) error
}

// ChangeCall names a change set, and says who is asking. The fields that [Call] has too mean the same here.
type ChangeCall struct {
	ID     string
	Caller Caller
	// LocalUser sees every caller's change sets, and may apply them outside the writable shares.
	LocalUser bool
	// AllowProtected also applies the changes that could make the host run code later. It needs LocalUser.
	AllowProtected bool

	Ask    Asker
	Prompt Prompter
	Dialog func(Approval) bool
	Answer *Answer
	Token  string
}

// ApplyResult is the answer to a request to apply changes, the same JSON in every front end. Its lists are never nil.
type ApplyResult struct {
	// Status is [StatusOK] if changes were written.
	Status Status `json:"status" enum:"ok,denied,pending_approval,cancelled"`
	// Message says what was done, and what can be done about the rest.
	Message string   `json:"message"`
	Applied []Change `json:"applied"`
	// Protected are the changes that the policy held back. They remain as the change set RemainingID.
	Protected   []Change `json:"protected"`
	RemainingID string   `json:"remaining_id,omitempty"`
	ApprovalID  string   `json:"approval_id,omitempty"`
}

// NoChanges is the error for a change set that is not there, or is not the asker's to see.
func NoChanges(id string) error {
	return Errorf(ErrNotFound, "there is no change set %.40q: it was applied, discarded or replaced by a later call to its session, has expired, or is another caller's", id)
}

// ChangePolicy is a [Policy] that also decides on applying changes. With any other policy, none are applied.
type ChangePolicy interface {
	DecideChanges(ctx context.Context, query ChangeQuery) (Decision, error)
}

// ChangeQuery is the facts about a request to apply a change set: a policy's input.
type ChangeQuery struct {
	Mode Mode `json:"mode"`
	// Frontend, Caller and User say who asks to apply. Session is the one that made the changes, if any.
	Frontend       string        `json:"frontend"`
	Caller         string        `json:"caller"`
	User           string        `json:"user"`
	Session        string        `json:"session"`
	LocalUser      bool          `json:"local_user"`
	AllowProtected bool          `json:"allow_protected"`
	ID             string        `json:"id"`
	Folders        []string      `json:"folders"`
	Changes        []ChangeFacts `json:"changes"`
	Rules          Rules         `json:"rules"`
}

// ChangeFacts describe one change to a policy.
type ChangeFacts struct {
	Change
	// Names has the path in the one spelling that lists can match, with forward slashes and in lower case. After it come
	// the other paths that lead to the same file, through links or through git's settings.
	Names []string `json:"names"`
	// Writable is true inside a writable share.
	Writable bool `json:"writable"`
	// LeadsToShare is true for a share and for the paths on the way to one. A link there would share another folder.
	LeadsToShare bool `json:"leads_to_share"`
	// InSandboxHome is true for sandbox's own folder, what is in it, and the folders above it.
	InSandboxHome bool `json:"in_sandbox_home"`
}

// ChangeSummary says what is to be done with a change set, in an approval or in the audit log.
type ChangeSummary struct {
	ID      string   `json:"id"`
	Digest  string   `json:"digest,omitempty"`
	Folders []string `json:"folders,omitempty"`
	// Paths are to be applied or discarded, and Protected are held back. More counts those that the lists leave out.
	Paths     []Change `json:"paths,omitempty"`
	Protected []Change `json:"protected,omitempty"`
	More      int      `json:"more,omitempty"`
	// PartialDiff is true for an approval that has only the start of the diff.
	PartialDiff bool `json:"partial_diff,omitempty"`
	// AllowProtected is true for an approval whose request also applies the protected paths.
	AllowProtected bool `json:"allow_protected,omitempty"`
}
