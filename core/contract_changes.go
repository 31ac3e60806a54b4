package core

import (
	"context"
	"io"
	"time"
)

// ChangeKind says what a run did to a path.
type ChangeKind string

// The kinds of a [Change]. A rename is a deletion and an addition.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Deleted  ChangeKind = "deleted"
)

// Change is one path at which a run's view of a folder differs from the folder.
type Change struct {
	// Path is absolute, on the host.
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
}

// ChangeSet is what a run, or a session so far, did to its edit mounts. Its content never changes.
type ChangeSet struct {
	ID      string    `json:"id"`
	Caller  Caller    `json:"caller"`
	Session string    `json:"session,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Folders are the host's folders that have changes, with their links resolved.
	Folders []string `json:"folders"`
	// Changes leaves out the folders that come or go with the changes in them.
	Changes []Change `json:"changes"`
	// Digest covers every path with its old and new state.
	Digest string `json:"digest"`
	Size   Size   `json:"bytes"`
	// MovedFrom has the earlier path of each changed file that seems to have been moved. Only [ChangeStore.Get] sets it.
	MovedFrom map[string]string `json:"-"`
}

// ChangeStore keeps change sets and writes them to the host's folders. It decides nothing: the engine checks the caller
// and asks the policy. It is safe for concurrent use, also by several processes. An unknown id gives [ErrNotFound].
type ChangeStore interface {
	// Track prepares for one job, and does no work until the tracker is used.
	Track(job TrackedJob) ChangeTracker
	// List gives the newest first.
	List(ctx context.Context) ([]ChangeSet, error)
	Get(ctx context.Context, id string) (ChangeSet, error)
	// Diff writes a unified diff that git apply takes in the changed folder.
	Diff(ctx context.Context, id string, w io.Writer) error
	// Check gives [ErrConflict], and names the paths, if Apply would.
	Check(ctx context.Context, id string, skip []string) error
	// Apply writes all of the changes or none, apart from those at the paths in skip, which remain as a change set whose id it
	// returns. It gives [ErrConflict] if one of the paths has changed on the host since the run saw it.
	Apply(ctx context.Context, id string, skip []string) (remaining string, err error)
	Discard(ctx context.Context, id string) error
	// Recover finishes or undoes each Apply that was cut short, and has a sentence about each.
	Recover(ctx context.Context) ([]string, error)
}

// TrackedJob is what a [ChangeStore] needs to know of a job.
type TrackedJob struct {
	Caller  Caller
	Session string
	// Mounts are the job's edit mounts.
	Mounts []HostMount
	Hidden Hidden
	// IncludeIgnored also keeps the changes to .git and to the paths that git ignores.
	IncludeIgnored bool
}

// ChangeTracker connects the views in one job's box to the stored changes. An executor uses it while it holds the job's session.
type ChangeTracker interface {
	// InSession comes first for a job in a session. Born tells that session from earlier ones of its name, whose changes it
	// does not take over.
	InSession(born string)
	// Revision identifies the session's stored changes, and is empty if nothing is stored. A live box can be used as it is only
	// if this is what its last Collect returned. Otherwise the changes were applied, discarded or added to elsewhere.
	Revision(ctx context.Context) (string, error)
	// Restore streams the edits that make a new view of the mount show the session's stored changes.
	Restore(ctx context.Context, mount HostMount, visit func(edit Edit, content io.Reader) error) error
	// Collect stores the changes in all of the job's views, or none of them. Code is not running meanwhile.
	Collect(ctx context.Context, views []View) (revision string, err error)
	// Collected is what Collect stored, with sentences about what it left out. The id is empty if nothing has changed.
	Collected() (set ChangeSet, notes []string)
}

// View is a box's copy-on-write view of a mount. What it says comes from the guest: paths are checked, but nothing else is.
type View interface {
	Mount() HostMount
	// Since is a time before the box could first see the state of the host's folder that this call's edits started from.
	Since() time.Time
	// Edits lists every path that has been touched since the view was made, each folder before what is in it.
	Edits(ctx context.Context) ([]Edit, error)
	// Read streams the regular files at the given paths.
	Read(paths []string) Tree
}

// Edit is a path, relative to its mount, at which a view may differ from the host's folder.
type Edit struct {
	Entry
	// Deleted says that the view has nothing at the path, or beneath it.
	Deleted bool
	// Special marks a deleted path at which the view has a socket or a FIFO, which can't be kept.
	Special bool
	// Opaque marks a folder that has only the entries which are listed beneath it, whatever the host's folder has.
	Opaque bool
	// Unchanged marks a regular file that is as the last Collect of this view, or Restore, left it.
	Unchanged bool
}
