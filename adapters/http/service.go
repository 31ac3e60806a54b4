package httpapi

import (
	"context"
	"errors"
	"slices"
	"time"

	"sandbox/core"
)

// clientService is the service as the client in the context may use it. The routes and /mcp both go through it, so
// they have the same rights, queue and runs. It ignores any caller that it is given.
type clientService struct{ *Server }

var _ core.Service = clientService{}

// MayApprove reports whether the request that ctx belongs to has a token with the approve role.
func MayApprove(ctx context.Context) bool { return clientOf(ctx).token.May(core.RoleApprove) }

func (s clientService) Run(ctx context.Context, call core.Call) (core.Result, error) {
	c := clientOf(ctx)
	if call.Ask == nil {
		call.Ask = func(context.Context, core.Approval, bool) time.Duration { return 0 }
	}
	r, ended, err := s.start(c, call, source{})
	if err != nil {
		return core.Result{}, s.refusal(err)
	}
	defer context.AfterFunc(ctx, r.cancel)()
	defer context.AfterFunc(c.r.Context(), r.cancel)()
	end := <-ended
	return end.result, end.err
}

// inTurn bounds the work that parses code or probes the machine.
func inTurn[T any](ctx context.Context, q *queue, work func() (T, error)) (none T, err error) {
	t, err := q.join(clientOf(ctx).caller, false)
	if err != nil {
		return none, err
	}
	defer t.leave()
	if err := t.wait(ctx); err != nil {
		return none, err
	}
	return work()
}

func (s clientService) Check(ctx context.Context, call core.Call) (core.Assessment, error) {
	call, err := clientOf(ctx).asCaller(call)
	if err != nil {
		return core.Assessment{}, err
	}
	return inTurn(ctx, s.checks, func() (core.Assessment, error) { return s.options.Service.Check(ctx, call) })
}

func (s clientService) Overview(ctx context.Context) (core.Overview, error) {
	return inTurn(ctx, s.checks, func() (core.Overview, error) { return s.options.Service.Overview(ctx) })
}

func (s clientService) Sessions(ctx context.Context, _ core.Caller) ([]core.SessionInfo, error) {
	return s.options.Service.Sessions(ctx, clientOf(ctx).caller)
}

func (s clientService) CloseSession(ctx context.Context, _ core.Caller, name string) error {
	return s.options.Service.CloseSession(ctx, clientOf(ctx).caller, name)
}

func (s clientService) PendingApprovals(ctx context.Context) ([]core.Approval, error) {
	c := clientOf(ctx)
	if !MayApprove(ctx) {
		return nil, lacksRole(c.token, core.RoleApprove)
	}
	pending, err := s.options.Service.PendingApprovals(ctx)
	return slices.DeleteFunc(pending, func(a core.Approval) bool { return !c.sees(a.Caller) }), err
}

func (s clientService) Approval(ctx context.Context, id string) (core.Approval, error) {
	c := clientOf(ctx)
	if !MayApprove(ctx) {
		return core.Approval{}, lacksRole(c.token, core.RoleApprove)
	}
	approval, err := s.options.Service.Approval(ctx, id)
	if errors.Is(err, core.ErrNotFound) || err == nil && !c.sees(approval.Caller) {
		return core.Approval{}, core.Errorf(core.ErrNotFound, "there is no approval %.40q: check the id, or if it has expired send the request again", id)
	}
	return approval, err
}

func (s clientService) Decide(ctx context.Context, id string, approve bool, _ core.Caller) error {
	if _, err := s.Approval(ctx, id); err != nil {
		return err
	}
	defer s.pending.refresh()
	return s.options.Service.Decide(context.WithoutCancel(ctx), id, approve, clientOf(ctx).approver())
}
