package runs

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"slices"

	"sandbox/core"
)

// Client is the service as one caller may use it.
type Client struct {
	manager *Manager
	// local is true for the machine's own user, who has every role and names the caller of each call.
	local bool
	// secret is empty for a client that was restored from a stored submission.
	secret string
	token  core.Token
	caller core.Caller
}

var _ core.Service = (*Client)(nil)

// Local is the client for front ends that the machine's own user starts. Its runs are not kept once they have ended.
func (m *Manager) Local() *Client { return &Client{manager: m, local: true, token: core.AdminToken()} }

// Authenticate gives the client of a token's holder, which calls through a front end and perhaps for an end user. That
// client ignores any caller that its methods are given.
func (m *Manager) Authenticate(ctx context.Context, secret, frontend, user string) (*Client, error) {
	token, err := m.findToken(ctx, secret)
	if err != nil {
		return nil, core.RedactError(err)
	}
	return &Client{manager: m, secret: secret, token: token, caller: core.Caller{Frontend: frontend, Name: token.Caller, User: user}}, nil
}

// restore gives the client that a submission came from. It has not been verified.
func (m *Manager) restore(token core.Token, caller core.Caller) *Client {
	return &Client{manager: m, token: token, caller: caller}
}

// verifyToken is for a token whose secret is not at hand. A later token of the same name does not count.
func (m *Manager) verifyToken(ctx context.Context, token core.Token) error {
	all, err := m.options.Tokens.List(context.WithoutCancel(ctx))
	if m.options.AdminSecret != "" {
		all = append(all, core.AdminToken())
	}
	if err != nil || slices.ContainsFunc(all, func(t core.Token) bool { return t.Name == token.Name && t.Created.Equal(token.Created) }) {
		return err
	}
	return core.Errorf(core.ErrUnauthenticated, "the request's token was revoked: send it again with another")
}

func (m *Manager) findToken(ctx context.Context, secret string) (core.Token, error) {
	// Digests have one length, so the time taken does not show the secret's.
	given, admin := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(m.options.AdminSecret))
	if secret != "" && subtle.ConstantTimeCompare(given[:], admin[:]) == 1 {
		return core.AdminToken(), nil
	}
	token, err := m.options.Tokens.Authenticate(context.WithoutCancel(ctx), secret)
	if errors.Is(err, core.ErrNotFound) {
		err = core.Errorf(core.ErrUnauthenticated, "%v", err)
	}
	return token, err
}

// Token is the one that the client came with.
func (c *Client) Token() core.Token { return c.token }

// Caller is who owns the client's runs, sessions and artifacts.
func (c *Client) Caller() core.Caller { return c.caller }

// Verify gives [core.ErrUnauthenticated] once the client's token has been revoked.
func (c *Client) Verify(ctx context.Context) error {
	if c.local {
		return nil
	}
	if c.secret == "" {
		return c.Redact(c.manager.verifyToken(ctx, c.token))
	}
	_, err := c.manager.findToken(ctx, c.secret)
	return c.Redact(err)
}

// Require gives [core.ErrForbidden] unless the client has one of the roles.
func (c *Client) Require(roles ...core.Role) error {
	if len(roles) == 0 || slices.ContainsFunc(roles, c.token.May) {
		return nil
	}
	return core.Errorf(core.ErrForbidden, "the token %q lacks the role %s: make one that has it, with `sandbox token add NAME --role %[2]s`", c.token.Name, roles[0])
}

func (c *Client) isAdmin() bool { return c.token.May(core.RoleAdmin) }

// Redact keeps the host's paths from a client without the admin role.
func (c *Client) Redact(err error) error {
	if c.isAdmin() {
		return err
	}
	return core.RedactError(err)
}

// owner is the caller that the client acts as.
func (c *Client) owner(named core.Caller) core.Caller {
	if c.local {
		return named
	}
	return c.caller
}

// person has the token's name, which says more of who acted than its caller's does.
func (c *Client) person(named core.Caller) core.Caller {
	if c.local {
		return named
	}
	return core.Caller{Frontend: c.caller.Frontend, Name: c.token.Name, User: c.caller.User}
}

// own makes a call the client's, if the client may make it.
func (c *Client) own(call core.Call) (core.Call, error) {
	if c.local {
		return call, nil
	}
	call.Caller, call.Token = c.caller, c.token.Name
	if call.Answer != nil {
		call.Answer = new(*call.Answer)
		call.Answer.By = c.person(core.Caller{})
	}
	if call.Answer != nil || call.Prompt != nil {
		if err := c.Require(core.RoleApprove); err != nil {
			return call, err
		}
	}
	// The engine refuses the mounts that a call inherits from its session.
	call.LocalUser, call.NoShares = false, !c.isAdmin()
	if call.NoShares && (len(call.Mounts) > 0 || slices.ContainsFunc(call.Files, func(f core.File) bool { return f.From != "" })) {
		return call, core.ErrSharesForbidden
	}
	return call, c.Require(core.RoleRun)
}

// inTurn bounds the work that parses code or probes the machine.
func inTurn[T any](ctx context.Context, c *Client, work func() (T, error)) (value T, err error) {
	t, err := c.manager.checks.join(core.SessionID{Owner: c.caller}, toRun)
	if err != nil {
		return value, err
	}
	defer t.leave()
	if _, err = t.wait(ctx); err == nil {
		value, err = work()
	}
	return value, c.Redact(err)
}

// Check implements [core.Service].
func (c *Client) Check(ctx context.Context, call core.Call) (core.Assessment, error) {
	call, err := c.own(call)
	if err != nil {
		return core.Assessment{}, err
	}
	assessment, err := inTurn(ctx, c, func() (core.Assessment, error) { return c.manager.options.Service.Check(ctx, call) })
	if !c.isAdmin() {
		assessment = core.RedactAssessment(assessment)
	}
	return assessment, err
}

// Overview implements [core.Service].
func (c *Client) Overview(ctx context.Context) (core.Overview, error) {
	overview, err := inTurn(ctx, c, func() (core.Overview, error) { return c.manager.options.Service.Overview(ctx) })
	if !c.isAdmin() {
		overview = core.RedactOverview(overview)
	}
	return overview, err
}

// Sessions implements [core.Service].
func (c *Client) Sessions(ctx context.Context, caller core.Caller) ([]core.SessionInfo, error) {
	sessions, err := c.manager.options.Service.Sessions(ctx, c.owner(caller))
	if !c.isAdmin() {
		for i := range sessions {
			sessions[i].Box.Mounts = nil // An admin token of the same caller may have given them.
		}
	}
	return sessions, c.Redact(err)
}

// CloseSession implements [core.Service]. It comes after the session's earlier calls.
func (c *Client) CloseSession(ctx context.Context, caller core.Caller, name string) error {
	t, err := c.manager.slots.join(core.SessionID{Owner: c.owner(caller), Name: name}, toClose)
	if err != nil {
		return err
	}
	defer t.leave()
	queued(ctx)
	if _, err := t.wait(ctx); err != nil {
		return err
	}
	return c.Redact(c.manager.options.Service.CloseSession(ctx, c.owner(caller), name))
}

type queuedKey struct{}

// WhenQueued has [Client.Run] and [Client.CloseSession] call done once they have their place in the queue. It is for a
// front end that serves each request on a goroutine, and must keep them in their order of arrival.
func WhenQueued(ctx context.Context, done func()) context.Context {
	return context.WithValue(ctx, queuedKey{}, done)
}

func queued(ctx context.Context) {
	if done, ok := ctx.Value(queuedKey{}).(func()); ok {
		done()
	}
}
