package core

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

func checkSessionName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if name == "" || len(name) > 64 || strings.Trim(name, allowed) != "" {
		return Errorf(ErrBadRequest, "%.80q can't name a session: use 1 to 64 letters, digits, dots, hyphens and underscores", name)
	}
	return nil
}

// Sessions implements [Service].
func (e *Engine) Sessions(ctx context.Context, caller Caller) ([]SessionInfo, error) {
	if lister, ok := e.Executor.(interface {
		ListSessionsOf(context.Context, Caller) ([]SessionInfo, error)
	}); ok {
		own, err := lister.ListSessionsOf(ctx, caller)
		return orEmpty(own), err
	}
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
	if files, ok := e.Executor.(SessionFiles); ok {
		return struct {
			Sessions
			SessionFiles
			DamagedSessionLister
		}{e.Executor, files, e}, nil
	}
	return struct{ Sessions }{e.Executor}, nil
}

// DamagedSessions implements [DamagedSessionLister], if the executor does.
func (e *Engine) DamagedSessions() []error {
	if lister, ok := e.Executor.(DamagedSessionLister); ok {
		return lister.DamagedSessions()
	}
	return nil
}

// resolveSession gives a task the environment, packages, limits and mounts of its session.
func (e *Engine) resolveSession(ctx context.Context, t *task) error {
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
	t.box = session.Box
	return err
}
