package core

import (
	"cmp"
	"context"
	"errors"
	"strings"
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

// SessionInfo describes a session.
type SessionInfo struct {
	SessionID
	Environment string `json:"environment,omitempty"`
	// Packages are all that its calls have had, by plugin. Later calls keep them.
	Packages map[string][]string `json:"packages,omitempty"`
	Files    int                 `json:"files"`
	Bytes    Size                `json:"bytes"`
	LastUsed time.Time           `json:"last_used"`
	Expires  time.Time           `json:"expires"`
}

// SessionLimits bound sessions.
type SessionLimits struct {
	// Max is how many sessions a caller may have, and Expiry how long after its last call one is deleted.
	Max    int
	Expiry time.Duration
	// MaxLive is how many interpreters a process holds for all sessions, and Idle how long it holds an unused one.
	MaxLive int
	Idle    time.Duration
}

// DefaultSessionLimits hold where config sets none.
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

func checkSessionName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if name == "" || len(name) > 64 || strings.Trim(name, allowed) != "" {
		return Errorf(ErrBadRequest, "%.80q can't name a session: use 1 to 64 letters, digits, dots, hyphens and underscores", name)
	}
	return nil
}

// Sessions implements [Service].
func (e *Engine) Sessions(ctx context.Context, caller Caller) ([]SessionInfo, error) {
	all, err := e.Executor.ListSessions(ctx)
	own := []SessionInfo{}
	for _, session := range all {
		if session.Owner == caller {
			own = append(own, session)
		}
	}
	return own, err
}

// CloseSession implements [Service].
func (e *Engine) CloseSession(ctx context.Context, caller Caller, name string) error {
	if err := checkSessionName(name); err != nil {
		return err
	}
	return e.Executor.CloseSession(ctx, SessionID{Owner: caller, Name: name})
}

// AllSessions reaches every caller's sessions. It is for whoever owns the state folder.
func (e *Engine) AllSessions() (Sessions, error) {
	// With a broken config, the expiry would be the default's and not the user's.
	if _, err := e.Settings.Settings(); err != nil {
		return nil, err
	}
	return struct{ Sessions }{e.Executor}, nil
}

// resume gives a task the environment and the packages of its session.
func (e *Engine) resume(ctx context.Context, t *task) error {
	if t.Session == "" {
		return nil
	}
	if err := checkSessionName(t.Session); err != nil {
		return err
	}
	session, err := e.Executor.FindSession(ctx, SessionID{Owner: t.Caller, Name: t.Session})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	t.Environment, t.packages = cmp.Or(t.Environment, session.Environment), session.Packages[t.language.Describe().Plugin]
	return err
}
