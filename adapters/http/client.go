package httpapi

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"sandbox/core"
)

const (
	frontend   = "http"
	userHeader = "X-Sandbox-User"
	maxUser    = 128
)

// Admin is the first token.
func Admin() core.Token {
	return core.Token{Name: "admin", Caller: "admin", Roles: []core.Role{core.RoleAdmin}}
}

// client is a request whose sender is known.
type client struct {
	token  core.Token
	caller core.Caller
	w      http.ResponseWriter
	r      *http.Request
	body   *meteredBody
	answer *answerRoom
}

type clientKey struct{}

// clientOf is for code behind [Server.admit].
func clientOf(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }

// isAdmin is false for a context that has no client.
func isAdmin(ctx context.Context) bool {
	c, _ := ctx.Value(clientKey{}).(*client)
	return c != nil && c.token.May(core.RoleAdmin)
}

// redact keeps the host's paths from a client without the admin role.
func (c *client) redact(err error) error {
	if c.token.May(core.RoleAdmin) {
		return err
	}
	return core.RedactError(err)
}

// admit checks who sends a request, before any of its body is read. One of the roles is enough, and none means any token.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, roles []core.Role) (*client, error) {
	token, err := s.authenticate(r)
	if err != nil {
		return nil, err
	}
	if len(roles) > 0 && !slices.ContainsFunc(roles, token.May) {
		return nil, lacksRole(token, roles[0])
	}
	user, err := endUser(r)
	if err != nil {
		return nil, err
	}
	c := &client{token: token, caller: core.Caller{Frontend: frontend, Name: token.Caller, User: user}, w: w, r: r, answer: s.answers.room()}
	c.body, err = s.bodies.meter(r, c.caller)
	return c, err
}

func (c *client) leave() {
	c.body.release()
	c.answer.release()
}

func lacksRole(token core.Token, role core.Role) error {
	return problem(http.StatusForbidden, "the token %q lacks the role %s: make one that has it, with `sandbox token add NAME --role %[2]s`", token.Name, role)
}

func (s *Server) authenticate(r *http.Request) (core.Token, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return core.Token{}, problem(http.StatusUnauthorized, "the request has no token: send the header Authorization: Bearer TOKEN")
	}
	// Digests have one length, so the time taken does not show the secret's.
	given, admin := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(s.options.AdminSecret))
	if subtle.ConstantTimeCompare(given[:], admin[:]) == 1 {
		return Admin(), nil
	}
	token, err := s.options.Tokens.Authenticate(context.WithoutCancel(r.Context()), secret)
	if errors.Is(err, core.ErrNotFound) {
		err = problem(http.StatusUnauthorized, "%v", err)
	}
	return token, err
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

// sees reports whether an approval of the given caller's is this client's business.
func (c *client) sees(owner core.Caller) bool {
	if c.caller.User != "" {
		return owner == c.caller
	}
	return c.token.May(core.RoleAdmin) || app(owner) == c.caller
}

// app is a caller without its end user.
func app(caller core.Caller) core.Caller {
	caller.User = ""
	return caller
}
