package core

import (
	"errors"
	"fmt"
)

// Kinds of error that a front end can tell apart with [errors.Is]. An error's text is one sentence for the user,
// which names the cause and, if the cause is known, the fix.
var (
	// ErrBadRequest means that the caller must change the request.
	ErrBadRequest = errors.New("bad request")
	// ErrUnavailable means that the machine lacks something: a backend, a toolchain, a plugin.
	ErrUnavailable = errors.New("unavailable")
	// ErrTransient is an [ErrUnavailable] whose cause lies outside the part that failed and can pass, such as a shortage
	// of open files. It is no reason to pick a weaker backend, or to remember a plugin as broken.
	ErrTransient = fmt.Errorf("%w for now", ErrUnavailable)
	// ErrNotFound means that the caller has nothing of that name.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that something has been done already, or that a name is taken.
	ErrConflict = errors.New("conflict")
	// ErrBusy means that the caller has too much waiting, and should try again later.
	ErrBusy = errors.New("busy")
	// ErrNotReady means that a box is still being prepared, and that the same call will work later.
	ErrNotReady = errors.New("not ready")
	// ErrNotStarted means that none of a job's code entered a box. The job's approval then stays valid.
	ErrNotStarted = errors.New("not started")
	// ErrUnauthenticated means that the caller has no valid token.
	ErrUnauthenticated = errors.New("unauthenticated")
	// ErrForbidden means that the caller's token lacks a role.
	ErrForbidden = errors.New("forbidden")
	// ErrUnsuited means that a backend says that it may work, but can't give what this job needs.
	ErrUnsuited = errors.New("unsuited")
)

// Errorf formats an error of the given kind. The kind adds nothing to the text.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{kind: kind, error: fmt.Errorf(format, args...)}
}

type kindError struct {
	kind error
	error
}

func (e *kindError) Unwrap() []error { return []error{e.kind, e.error} }
