package core

import (
	"context"
	"time"
)

// Sessions keeps what lasts between calls. It is safe for concurrent use.
type Sessions interface {
	// FindSession gives [ErrNotFound] for a session that does not exist yet, or any more.
	FindSession(ctx context.Context, id SessionID) (SessionInfo, error)
	// ListSessions gives everyone's sessions, the last used first.
	ListSessions(ctx context.Context) ([]SessionInfo, error)
	// CloseSession waits for the session's current call, then deletes its variables and files.
	CloseSession(ctx context.Context, id SessionID) error
}

// SessionID names a session. Each caller has names of its own.
type SessionID struct {
	Owner Caller `json:"owner"`
	Name  string `json:"name"`
}

// DamagedSessionLister is [Sessions] that can also say what their list leaves out.
type DamagedSessionLister interface {
	// DamagedSessions gives the cause and the fix for each session that can't be read. Its name and owner are lost with it.
	DamagedSessions() []error
}

// SessionInfo describes a session.
type SessionInfo struct {
	SessionID
	Environment string `json:"environment,omitempty"`
	// Packages are all that its calls have had, by plugin. Later calls keep them.
	Packages map[string][]string `json:"packages,omitempty"`
	// Box is how the latest call shaped the session's box. Later calls keep what they don't name.
	Box      SessionBox `json:"box,omitzero"`
	Files    int        `json:"files"`
	Bytes    Size       `json:"bytes"`
	LastUsed time.Time  `json:"last_used"`
	Expires  time.Time  `json:"expires"`
}

// SessionBox is what a session's box has beyond its environment.
type SessionBox struct {
	Memory Size    `json:"memory_bytes,omitempty"`
	Disk   Size    `json:"disk_bytes,omitempty"`
	Mounts []Mount `json:"mounts,omitempty"`
	// IncludeIgnored lasts until a call names other mounts.
	IncludeIgnored bool `json:"include_ignored,omitempty"`
}

// SessionLimits bound sessions.
type SessionLimits struct {
	// Max is how many sessions a caller may have, and Expiry how long after its last call one is deleted.
	Max    int
	Expiry time.Duration
	// MaxLive is how many boxes a process keeps running for all sessions, and Idle how long it keeps an unused one.
	MaxLive int
	Idle    time.Duration
}

// DefaultSessionLimits apply where config sets none.
func DefaultSessionLimits() SessionLimits {
	return SessionLimits{Max: 32, Expiry: 7 * 24 * time.Hour, MaxLive: 8, Idle: 30 * time.Minute}
}

// NoSession is the error for a session that is not there.
func NoSession(name string) error {
	return Errorf(ErrNotFound, "there is no session %q: it was closed, has expired, or is another caller's", name)
}

// TooManySessions is the error for one more than a caller may have.
func TooManySessions(most int) error {
	return Errorf(ErrBadRequest, "you have the most sessions allowed (%d): close one, or use one again", most)
}
