package runs

import (
	"context"
	"slices"

	"sandbox/core"
)

// CheckAwake gives [core.ErrUnsuited], with the cause and the fix, if the service can't keep sessions awake.
func (m *Manager) CheckAwake() error {
	_, err := m.awakeService()
	return err
}

func (m *Manager) awakeService() (core.AwakeService, error) {
	service, ok := m.options.Service.(core.AwakeService)
	if !ok {
		return nil, core.Errorf(core.ErrUnsuited, "this service can't keep sessions awake: use ordinary sessions")
	}
	return service, service.CheckAwake()
}

func (c *Client) awakeService() (core.AwakeService, error) {
	if err := c.Require(core.RoleRun); err != nil {
		return nil, err
	}
	return c.manager.awakeService()
}

// CreateAwake makes an awake session that is the client's.
func (c *Client) CreateAwake(ctx context.Context, spec core.AwakeSpec) (*Awake, error) {
	service, err := c.awakeService()
	if err != nil {
		return nil, err
	}
	spec.Owner, spec.Token = c.owner(spec.Owner), c.token
	session, err := service.CreateAwake(ctx, spec)
	if err != nil {
		return nil, c.Redact(err)
	}
	return &Awake{session, c}, nil
}

// ListAwake describes the client's awake sessions, the newest first.
func (c *Client) ListAwake(context.Context) ([]core.AwakeInfo, error) {
	service, err := c.awakeService()
	if err != nil {
		return nil, err
	}
	own := []core.AwakeInfo{}
	for _, session := range service.ListAwake() {
		if info := session.Info(); c.owner(info.Owner) == info.Owner {
			own = append(own, info)
		}
	}
	return own, nil
}

// Awake finds one of the client's awake sessions. Another caller's gives [core.ErrNotFound].
func (c *Client) Awake(_ context.Context, id string) (*Awake, error) {
	service, err := c.awakeService()
	if err != nil {
		return nil, err
	}
	session, err := service.FindAwake(id)
	if err != nil || c.owner(session.Info().Owner) != session.Info().Owner {
		return nil, core.NoAwakeSession(id)
	}
	return &Awake{session, c}, nil
}

// AuthenticateAwake opens an awake session to whoever knows its secret. The function proves must check, in constant time,
// the request's credential against a secret. With an empty id, it is tried on every session. The error is
// [core.ErrNotFound] if there is no session of that id, and [core.ErrUnauthenticated] if the proof fails or the token
// that made the session has been revoked.
func (m *Manager) AuthenticateAwake(ctx context.Context, id string, proves func(secret string) bool) (*Awake, error) {
	service, err := m.awakeService()
	if err != nil {
		return nil, err
	}
	candidates := make([]core.AwakeSession, 1)
	if id == "" {
		candidates = service.ListAwake()
	} else if candidates[0], err = service.FindAwake(id); err != nil {
		return nil, core.RedactError(err)
	}
	i := slices.IndexFunc(candidates, func(session core.AwakeSession) bool { return proves(session.Info().Secret) })
	if i < 0 {
		return nil, core.Errorf(core.ErrUnauthenticated, "the session's access token is missing or wrong: send the one that came with the session")
	}
	info := candidates[i].Info()
	client := m.restore(info.Token, info.Owner)
	if err := client.Verify(ctx); err != nil {
		return nil, err
	}
	client.token.Roles = []core.Role{core.RoleRun}
	return &Awake{candidates[i], client}, nil
}

// Awake is an awake session as one client may use it. Pass its errors through [Client.Redact] before showing them.
type Awake struct {
	core.AwakeSession
	client *Client
}

// Client is whom the session acts for. After [Manager.AuthenticateAwake], use it only for Caller, Verify and Redact.
func (a *Awake) Client() *Client { return a.client }
