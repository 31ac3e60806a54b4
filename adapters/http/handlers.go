package httpapi

import (
	"context"
	"net/http"

	"sandbox/core"
)

// Identity says who the server takes a client for.
type Identity struct {
	Name   string      `json:"name" doc:"The token's name"`
	Caller string      `json:"caller"`
	User   string      `json:"user"`
	Roles  []core.Role `json:"roles"`
}

// context is the request's, with the client in it.
func (c *client) context() context.Context { return context.WithValue(c.r.Context(), clientKey{}, c) }

func (c *client) noContent(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func identify(c *client, _ *noInput) (Identity, error) {
	return Identity{Name: c.token.Name, Caller: c.caller.Name, User: c.caller.User, Roles: c.token.Roles}, nil
}

func (s clientService) status(c *client, _ *noInput) (core.Overview, error) {
	return s.Overview(c.context())
}

func (s clientService) languages(c *client, _ *noInput) ([]core.LanguageStatus, error) {
	overview, err := s.Overview(c.context())
	return overview.Languages, err
}

func (s clientService) check(c *client, _ *noInput) (core.Assessment, error) {
	var call core.Call
	if err := c.decode(&call.Request); err != nil {
		return core.Assessment{}, err
	}
	return s.Check(c.context(), call)
}

func (s clientService) listSessions(c *client, _ *noInput) ([]core.SessionInfo, error) {
	return s.Sessions(c.context(), c.caller)
}

func (s clientService) deleteSession(c *client, in *byName) error {
	return c.noContent(s.CloseSession(c.context(), c.caller, in.Name))
}

func (s clientService) listApprovals(c *client, _ *noInput) ([]core.Approval, error) {
	return s.PendingApprovals(c.context())
}

func (s clientService) getApproval(c *client, in *byID) (core.Approval, error) {
	approval, err := s.Approval(c.context(), in.ID)
	if err != nil {
		return approval, err
	}
	size := len(approval.Code)
	for _, file := range approval.Files {
		size += len(file.Text)
	}
	if approval.Stdin != nil {
		size += len(approval.Stdin.Text)
	}
	return approval, c.answer.take(size)
}

// decide answers with the decision, though the run may have used it up by then.
func (s clientService) decide(decision core.ApprovalState) func(*client, *byID) (core.Approval, error) {
	return func(c *client, in *byID) (core.Approval, error) {
		approval, err := s.getApproval(c, in)
		if err != nil {
			return approval, err
		}
		approval.State, approval.DecidedBy = decision, c.approver().String()
		return approval, s.Decide(c.context(), in.ID, decision == core.ApprovalApproved, c.caller)
	}
}

// approver has the token's name, which says more of who decided than its caller's does.
func (c *client) approver() core.Caller {
	return core.Caller{Frontend: frontend, Name: c.token.Name, User: c.caller.User}
}

// passTo hands a request to a handler that calls a [clientService].
func passTo(handler http.Handler) func(*client, *noInput) error {
	return func(c *client, _ *noInput) error {
		r := c.r.WithContext(c.context())
		r.Body = c.body
		handler.ServeHTTP(c.w, r)
		return nil
	}
}
