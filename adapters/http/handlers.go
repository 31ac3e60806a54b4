package httpapi

import (
	"context"
	"net/http"

	"sandbox/core"
)

// Identity describes the token and the end user of a request.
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
	return Identity{Name: c.Token().Name, Caller: c.Caller().Name, User: c.Caller().User, Roles: c.Token().Roles}, nil
}

func getStatus(c *client, _ *noInput) (core.Overview, error) { return c.Overview(c.r.Context()) }

func listLanguages(c *client, _ *noInput) ([]core.LanguageStatus, error) {
	overview, err := c.Overview(c.r.Context())
	return overview.Languages, err
}

func check(c *client, _ *noInput) (core.Assessment, error) {
	var call core.Call
	if err := c.decode(&call.Request); err != nil {
		return core.Assessment{}, err
	}
	return c.Check(c.r.Context(), call)
}

func listSessions(c *client, _ *noInput) ([]core.SessionInfo, error) {
	return c.Sessions(c.r.Context(), c.Caller())
}

func deleteSession(c *client, in *byName) error {
	return c.noContent(c.CloseSession(c.r.Context(), c.Caller(), in.Name))
}
