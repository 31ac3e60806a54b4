package runner

import (
	"context"
	"io"

	"sandbox/core"
	"sandbox/core/sessionstore"
)

var _ core.SessionFiles = (*Runner)(nil)

// withFolder waits for a session's turn and locks it. A live box gets the changes at the start of its next call.
func (r *Runner) withFolder(ctx context.Context, id core.SessionID, create bool, use func(*sessionstore.Session) error) error {
	done, err := r.turns.Wait(ctx, id)
	if err != nil {
		return err
	}
	defer done()
	session, err := r.options.Sessions.OpenFolder(ctx, id, create)
	if err != nil {
		return err
	}
	defer session.Close()
	return use(session)
}

// ReadSessionFiles implements [core.SessionFiles]. Code chose the paths, so they may be ones that [core.CheckPath] refuses.
func (r *Runner) ReadSessionFiles(id core.SessionID, path string) core.Tree {
	return func(ctx context.Context, visit func(core.Entry, io.Reader) error) error {
		return r.withFolder(ctx, id, false, func(session *sessionstore.Session) error {
			return session.Walk(ctx, path, func(entry core.Entry, content io.Reader) error {
				entry.Mode = withoutSpecialBits(entry.Mode)
				return visit(entry, content)
			})
		})
	}
}

// WriteSessionFile implements [core.SessionFiles].
func (r *Runner) WriteSessionFile(ctx context.Context, id core.SessionID, entry core.Entry, content io.Reader, disk core.Size) error {
	if err := checkInput(entry); err != nil {
		return err
	}
	return r.withFolder(ctx, id, true, func(session *sessionstore.Session) error {
		if entry.Size > disk {
			return doesNotFit(diskUsed(session.Files)+entry.Size, disk)
		}
		if err := session.Add(entry, io.LimitReader(content, int64(disk)+1)); err != nil {
			return err
		}
		if needed := diskUsed(session.Files); needed > disk {
			return doesNotFit(needed, disk)
		}
		return session.Commit(disk)
	})
}

// RemoveSessionFile implements [core.SessionFiles].
func (r *Runner) RemoveSessionFile(ctx context.Context, id core.SessionID, path string) error {
	return r.withFolder(ctx, id, false, func(session *sessionstore.Session) error {
		if err := session.RemoveAll(path); err != nil {
			return err
		}
		return session.Commit(0) // the files have not grown
	})
}
