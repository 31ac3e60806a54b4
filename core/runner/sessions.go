package runner

import (
	"context"

	"sandbox/core"
)

// FindSession implements [core.Sessions].
func (r *Runner) FindSession(_ context.Context, id core.SessionID) (core.SessionInfo, error) {
	return r.options.Sessions.Find(id)
}

// ListSessions implements [core.Sessions].
func (r *Runner) ListSessions(context.Context) ([]core.SessionInfo, error) {
	return r.options.Sessions.List(), nil
}

// CloseSession implements [core.Sessions].
func (r *Runner) CloseSession(ctx context.Context, id core.SessionID) error {
	return r.options.Sessions.Delete(ctx, id)
}
