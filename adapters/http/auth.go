package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"unicode/utf8"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
	"sandbox/core/runs"
)

const (
	frontend   = "http"
	userHeader = "X-Sandbox-User"
	maxUser    = 128
)

// Admin is the first token.
func Admin() core.Token { return core.AdminToken() }

// client is an authenticated request.
type client struct {
	*runs.Client
	w    http.ResponseWriter
	r    *http.Request
	body *meteredBody
	// request counts this one among its caller's open requests, and response has the memory of what it will be sent.
	request, response *runs.Lease
}

type clientKey struct{}

// clientOf is for code behind [Server.authorize].
func clientOf(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }

// access is a request's token, and what its route asks of it.
type access struct {
	secret string
	// One of the roles is enough, and none means any token.
	roles []core.Role
	// streamsBody is true if the body is not kept in memory, so that it is charged the same whatever its length.
	streamsBody bool
	// patient has the request wait for room in the budgets, for up to budgetWait.
	patient bool
}

// authorize checks who sends a request, before any of its body is read.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request, a access) (*client, error) {
	if a.secret == "" {
		return nil, problem(http.StatusUnauthorized, "the request has no token: send the header Authorization: Bearer TOKEN")
	}
	user, badUser := endUser(r)
	service, err := s.runs.Authenticate(r.Context(), a.secret, frontend, user)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(service.Require(a.roles...), badUser); err != nil {
		return nil, err
	}
	return s.admit(w, r, service, a)
}

// admit counts an authenticated request against its caller's budgets.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, service *runs.Client, a access) (*client, error) {
	caller, acquire := service.Caller(), (*runs.Lease).TryAcquire
	if a.patient {
		ctx, cancel := context.WithTimeout(r.Context(), budgetWait)
		defer cancel()
		acquire = func(lease *runs.Lease, n int) bool { return lease.Acquire(ctx, n) == nil }
	}
	c := &client{Client: service, w: w, r: r, request: s.budgets.requests.Lease(caller), response: s.budgets.responses.Lease(caller)}
	if !acquire(c.request, 1) {
		return nil, core.Errorf(core.ErrBusy, "too many requests and event streams are open: close some of yours, then try again")
	}
	// A body that declares its length is accepted or refused before any of it is read.
	cost := core.Size(r.ContentLength)
	if a.streamsBody {
		cost = compat.TransferMemory
	}
	c.body = newMeteredBody(r, s.budgets.bodies.Lease(caller))
	if err := c.body.chargeWith(cost, acquire); err != nil {
		c.request.Release()
		return nil, err
	}
	s.connections.setBusy(r, true)
	return c, nil
}

// release ends a request that [Server.authorize] accepted.
func (s *Server) release(c *client) {
	s.connections.setBusy(c.r, false)
	c.body.release()
	c.response.Release()
	c.request.Release()
}

// endUser refuses an empty name too: a backend that lost its user's name must not act as the app itself.
func endUser(r *http.Request) (string, error) {
	names := r.Header.Values(userHeader)
	if len(names) == 0 {
		return "", nil
	}
	name := names[0]
	if len(names) > 1 || name == "" || len(name) > maxUser || !utf8.ValidString(name) || core.Printable(name) != name {
		return "", problem(http.StatusBadRequest, "%s does not name an end user: send it once, with 1 to %d bytes of printable UTF-8", userHeader, maxUser)
	}
	return name, nil
}
