package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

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
	m.hasAwake.Store(true)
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
	if spec.Token, spec.Key = (core.Token{}), ""; !c.local {
		spec.Owner, spec.Token, spec.Key = c.caller, c.token, c.manager.keyOf(c.token)
	}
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
	if err := m.verifyAwake(ctx, info); err != nil {
		if errors.Is(err, core.ErrUnauthenticated) {
			revoke(ctx, candidates[i])
		}
		return nil, core.RedactError(err)
	}
	client := m.restore(info.Token, info.Owner)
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

// RunCell implements [core.AwakeCells]. The cell has a slot of the queue until it has been admitted.
func (a *Awake) RunCell(ctx context.Context, cell core.Cell) (result core.CellResult, err error) {
	call := core.Call{Request: core.Request{Language: cell.Language}}
	err = a.queue(ctx, call, &cell.Admission, func(ctx context.Context) (failed bool, err error) {
		result, err = a.AwakeSession.RunCell(ctx, cell)
		return result.Error != nil, err
	})
	return result, err
}

// StartCommand implements [core.AwakeCommands]. The command has a slot of the queue until it has been admitted.
func (a *Awake) StartCommand(ctx context.Context, command core.Command) (watcher core.CommandWatcher, err error) {
	call := core.Call{Request: core.Request{Language: core.ShellLanguage}}
	err = a.queue(ctx, call, &command.Admission, func(ctx context.Context) (failed bool, err error) {
		watcher, err = a.AwakeSession.StartCommand(ctx, command)
		return false, err
	})
	return watcher, err
}

// WriteFile implements [core.AwakeFiles].
func (a *Awake) WriteFile(ctx context.Context, path string, content io.Reader) (core.FileInfo, error) {
	return a.AwakeSession.WriteFile(a.withChecks(ctx), path, content)
}

// Move implements [core.AwakeFiles].
func (a *Awake) Move(ctx context.Context, from, to string) (core.FileInfo, error) {
	return a.AwakeSession.Move(a.withChecks(ctx), from, to)
}

// SendInput implements [core.AwakeCommands].
func (a *Awake) SendInput(ctx context.Context, pid int, data []byte) error {
	return a.AwakeSession.SendInput(a.withChecks(ctx), pid, data)
}

// withChecks has a call's inspection wait with those of [Client.Check].
func (a *Awake) withChecks(ctx context.Context) context.Context {
	return core.WithInspectionQueue(ctx, func(work func() (core.Decision, error)) (core.Decision, error) { return inTurn(ctx, a.client, work) })
}

// queue makes a run of a cell or a command, so that it waits its turn and can be cancelled as any other.
func (a *Awake) queue(ctx context.Context, call core.Call, admission *core.Admission, perform func(context.Context) (failed bool, err error)) (err error) {
	call.Caller = a.Info().Owner
	performed := false
	result, problem := a.client.Submit(ctx, Submission{Call: call, awake: func(ctx context.Context, call core.Call) (core.Result, error) {
		admission.ID, admission.Ticket, performed = call.ID, call.Ticket, true
		var failed bool
		result := core.NewResult(call.ID, call.Language)
		result.Status = core.StatusOK
		if failed, err = perform(ctx); failed {
			result.Status, result.ExitCode = core.StatusError, 1
		}
		if errors.Is(err, core.ErrForbidden) {
			result.Status, result.ExitCode, result.Message = core.StatusDenied, core.ExitDenied, err.Error()
			return result, nil
		}
		return result, err
	}})
	switch {
	case result.Status == core.StatusCancelled && ctx.Err() == nil:
		return core.Errorf(core.ErrUnavailable, "%s", result.Message)
	case performed:
		return err
	}
	return cmp.Or(problem, ctx.Err())
}

// keyOf tells one secret of the admin token from the next, which have the same name and no time.
func (m *Manager) keyOf(token core.Token) string {
	if !token.Created.IsZero() {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte("awake "+m.options.AdminSecret)))
}

// verifyAwake checks the token that made a session.
func (m *Manager) verifyAwake(ctx context.Context, info core.AwakeInfo) error {
	switch {
	case info.Token.Name == "":
		return nil // it is the local user's
	case info.Key != m.keyOf(info.Token):
		return core.Errorf(core.ErrUnauthenticated, "the session's token has been replaced: make another session")
	}
	return m.verifyToken(ctx, info.Token)
}

func revoke(ctx context.Context, session core.AwakeSession) {
	revoked, cancel := context.WithCancelCause(ctx)
	cancel(core.Cancellation{Reason: "Its token was revoked."})
	_ = session.Kill(revoked) // it may have ended already
}

// revokeInterval is how long the processes of an awake session can outlast its token.
const revokeInterval = 2 * time.Second

// killRevoked checks each token once, however many sessions it has made.
func (m *Manager) killRevoked(ctx context.Context) {
	service, ok := m.options.Service.(core.AwakeService)
	if !ok || !m.hasAwake.Load() {
		return
	}
	valid := map[string]bool{}
	for _, session := range service.ListAwake() {
		info := session.Info()
		if token := fmt.Sprint(info.Token.Name, info.Token.Created.UnixNano(), info.Key); !valid[token] {
			err := m.verifyAwake(ctx, info)
			if valid[token] = err == nil; errors.Is(err, core.ErrUnauthenticated) {
				go revoke(ctx, session) // it waits for a pause or a resume that is in progress, and the others must not
			}
		}
	}
}
