package runs

import (
	"context"
	"io"

	"sandbox/core"
)

var _ core.SessionFileService = (*Client)(nil)

// DownloadFiles implements [core.SessionFileService]. It comes after the session's earlier calls, unless those wait for a person.
func (c *Client) DownloadFiles(ctx context.Context, id core.SessionID, path string, visit func(core.Entry, io.Reader) error) error {
	id.Owner = c.owner(id.Owner)
	return c.withSessionFiles(ctx, id, false, func(files core.SessionFileService) error { return files.DownloadFiles(ctx, id, path, visit) })
}

// UploadFile implements [core.SessionFileService]. It comes after the session's earlier calls.
func (c *Client) UploadFile(ctx context.Context, upload core.Upload) error {
	upload.Session.Owner, upload.Check = c.owner(upload.Session.Owner), c.Check
	return c.withSessionFiles(ctx, upload.Session, true, func(files core.SessionFileService) error { return files.UploadFile(ctx, upload) })
}

// DeleteFile implements [core.SessionFileService]. It comes after the session's earlier calls.
func (c *Client) DeleteFile(ctx context.Context, id core.SessionID, path string) error {
	id.Owner = c.owner(id.Owner)
	return c.withSessionFiles(ctx, id, true, func(files core.SessionFileService) error { return files.DeleteFile(ctx, id, path) })
}

// withSessionFiles does work in the session's order. It uses no slot.
func (c *Client) withSessionFiles(ctx context.Context, id core.SessionID, changes bool, work func(core.SessionFileService) error) error {
	if err := c.Require(core.RoleRun); err != nil {
		return err
	}
	files, ok := c.manager.options.Service.(core.SessionFileService)
	if !ok {
		return core.Errorf(core.ErrUnsuited, "this service reaches a session's files only through runs: send files in a request's files, and read them with code")
	}
	t, err := c.manager.slots.join(id, toUseFiles)
	if err != nil {
		return err
	}
	defer t.leave()
	queued(ctx)
	waited, err := t.wait(ctx)
	if err == nil && waited {
		err = c.Verify(ctx)
	}
	if err != nil {
		return err
	}
	// A change must not overtake a call that a person is deciding on.
	if changes && !t.next() {
		return core.Errorf(core.ErrConflict, "an earlier call to the session %q is waiting for approval: try again when it has ended, or cancel it", id.Name)
	}
	return c.Redact(work(files))
}
