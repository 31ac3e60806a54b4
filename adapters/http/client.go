package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"unicode/utf8"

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

// client is a request whose sender is known.
type client struct {
	*runs.Client
	w      http.ResponseWriter
	r      *http.Request
	body   *meteredBody
	answer *answerRoom
}

type clientKey struct{}

// clientOf is for code behind [Server.admit].
func clientOf(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }

// admit checks who sends a request, before any of its body is read. One of the roles is enough, and none means any token.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, roles []core.Role) (*client, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return nil, problem(http.StatusUnauthorized, "the request has no token: send the header Authorization: Bearer TOKEN")
	}
	user, badUser := endUser(r)
	service, err := s.runs.Authenticate(r.Context(), secret, frontend, user)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(service.Require(roles...), badUser); err != nil {
		return nil, err
	}
	c := &client{Client: service, w: w, r: r, answer: s.answers.room()}
	c.body, err = s.bodies.meter(r, c.Caller())
	return c, err
}

func (c *client) leave() {
	c.body.release()
	c.answer.release()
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
