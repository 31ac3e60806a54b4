package compat

import (
	"errors"
	"fmt"
	"net/http"

	"sandbox/core"
)

// Error is a refusal with a status of its own. Its message is sent as it is, so it must not name the host's paths.
type Error struct {
	Status  int
	Message string
}

// Errorf formats an [Error].
func Errorf(status int, format string, args ...any) *Error {
	return &Error{status, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// GetStatus gives the status.
func (e *Error) GetStatus() int { return e.Status }

type statusError interface {
	error
	GetStatus() int
}

// StatusOf gives the status with which sandbox's own routes answer an error.
func StatusOf(err error) int {
	if e, ok := errors.AsType[statusError](err); ok {
		return e.GetStatus()
	}
	switch {
	case errors.Is(err, core.ErrBadRequest):
		return http.StatusBadRequest
	case errors.Is(err, core.ErrUnauthenticated):
		return http.StatusUnauthorized
	case errors.Is(err, core.ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, core.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, core.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, core.ErrBusy):
		return http.StatusTooManyRequests
	case errors.Is(err, core.ErrUnavailable), errors.Is(err, core.ErrNotReady), errors.Is(err, core.ErrUnsuited):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
