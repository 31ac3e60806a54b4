package runs

import (
	"context"
	"io"

	"sandbox/core"
)

var _ core.ChangeService = (*Client)(nil)

// changes makes a call the client's. Change sets hold the host's files, so they need the role that shared folders need.
func (c *Client) changes(call core.ChangeCall) (core.ChangeService, core.ChangeCall, error) {
	if err := c.Require(core.RoleAdmin); err != nil {
		return nil, call, err
	}
	service, ok := c.manager.options.Service.(core.ChangeService)
	if !ok {
		return nil, call, core.Errorf(core.ErrUnsuited, "this service keeps no changes: use the engine that package system builds")
	}
	if !c.local {
		call.Caller, call.Token, call.LocalUser, call.AllowProtected = c.caller, c.token.Name, false, false
		if call.Answer != nil {
			call.Answer = new(*call.Answer)
			call.Answer.By = c.person(core.Caller{})
		}
	}
	return service, call, nil
}

// ChangeSets implements [core.ChangeService].
func (c *Client) ChangeSets(ctx context.Context, call core.ChangeCall) ([]core.ChangeSet, error) {
	service, call, err := c.changes(call)
	if err != nil {
		return nil, err
	}
	return service.ChangeSets(ctx, call)
}

// ChangeSet implements [core.ChangeService].
func (c *Client) ChangeSet(ctx context.Context, call core.ChangeCall) (core.ChangeSet, error) {
	service, call, err := c.changes(call)
	if err != nil {
		return core.ChangeSet{}, err
	}
	return service.ChangeSet(ctx, call)
}

// DiffChanges implements [core.ChangeService].
func (c *Client) DiffChanges(ctx context.Context, call core.ChangeCall, w io.Writer) error {
	service, call, err := c.changes(call)
	if err != nil {
		return err
	}
	return service.DiffChanges(ctx, call, w)
}

// ApplyChanges implements [core.ChangeService]. It uses no slot.
func (c *Client) ApplyChanges(ctx context.Context, call core.ChangeCall) (core.ApplyResult, error) {
	service, call, err := c.changes(call)
	if err != nil {
		return core.ApplyResult{}, err
	}
	queued(ctx) // later calls need not wait while a person decides
	defer c.manager.pending.refresh()
	return service.ApplyChanges(ctx, call)
}

// DiscardChanges implements [core.ChangeService].
func (c *Client) DiscardChanges(ctx context.Context, call core.ChangeCall) error {
	service, call, err := c.changes(call)
	if err != nil {
		return err
	}
	return service.DiscardChanges(ctx, call)
}
