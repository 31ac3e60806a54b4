package httpapi

import (
	"context"
	"net/http"

	"sandbox/core"
	"sandbox/core/runs"
)

// forwardTo hands a request to a handler that calls a [requestService].
func forwardTo(handler http.Handler) func(*client, *noInput) error {
	return func(c *client, _ *noInput) error {
		r := c.r.WithContext(c.context())
		r.Body = c.body
		handler.ServeHTTP(c.w, r)
		return nil
	}
}

// MayApprove reports whether the request that ctx belongs to has a token with the approve role.
func MayApprove(ctx context.Context) bool { return clientOf(ctx).Token().May(core.RoleApprove) }

// requestService passes each call to the client of the request that its context belongs to. So /mcp has the same
// rights, queue and runs as the other routes.
type requestService struct{ server *Server }

var _ core.Service = requestService{}

func (s requestService) Run(ctx context.Context, call core.Call) (core.Result, error) {
	c := clientOf(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.r.Context(), cancel)()
	call.KeepFiles = true
	result, err := c.Submit(ctx, runs.Submission{Call: call, Ended: c.waitToSend})
	if err != nil {
		s.server.metrics.countRefusal(asProblem(err).Status)
	}
	return result, err
}

func (requestService) Check(ctx context.Context, call core.Call) (core.Assessment, error) {
	return clientOf(ctx).Check(ctx, call)
}

func (requestService) Overview(ctx context.Context) (core.Overview, error) {
	return clientOf(ctx).Overview(ctx)
}

func (requestService) Sessions(ctx context.Context, caller core.Caller) ([]core.SessionInfo, error) {
	return clientOf(ctx).Sessions(ctx, caller)
}

func (requestService) CloseSession(ctx context.Context, caller core.Caller, name string) error {
	return clientOf(ctx).CloseSession(ctx, caller, name)
}

func (requestService) PendingApprovals(ctx context.Context) ([]core.Approval, error) {
	return clientOf(ctx).PendingApprovals(ctx)
}

func (requestService) Approval(ctx context.Context, id string) (core.Approval, error) {
	return clientOf(ctx).Approval(ctx, id)
}

func (requestService) Decide(ctx context.Context, id string, approve bool, by core.Caller) error {
	return clientOf(ctx).Decide(ctx, id, approve, by)
}
