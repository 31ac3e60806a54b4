package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

var _ core.AwakeFiles = (*Awake)(nil)

func fileInfo(name string, info wire.FileInfo) core.FileInfo {
	owner := "root"
	if info.Owned {
		owner = core.AwakeUser
	}
	return core.FileInfo{
		Path: name, Mode: info.Mode & (wire.ModeBits | fs.ModeIrregular), Target: string(info.Target[:min(len(info.Target), wire.MaxPathLength)]),
		Size: core.Size(max(info.Size, 0)), ModTime: time.Unix(0, info.ModTime), Owner: owner, Group: owner,
	}
}

func (a *Awake) onPath(ctx context.Context, op wire.Op, name string) (core.FileInfo, error) {
	reply, err := a.do(ctx, wire.Request{Op: op, Path: []byte(name)})
	return fileInfo(name, reply.File), err
}

// Stat implements [core.AwakeFiles].
func (a *Awake) Stat(ctx context.Context, name string) (core.FileInfo, error) {
	return a.onPath(ctx, wire.OpStat, name)
}

// MakeDir implements [core.AwakeFiles].
func (a *Awake) MakeDir(ctx context.Context, name string) (core.FileInfo, error) {
	return a.onPath(ctx, wire.OpMakeDir, name)
}

// Remove implements [core.AwakeFiles].
func (a *Awake) Remove(ctx context.Context, name string) error {
	_, err := a.onPath(ctx, wire.OpRemove, name)
	return err
}

// Move implements [core.AwakeFiles].
func (a *Awake) Move(ctx context.Context, from, to string) (core.FileInfo, error) {
	reply, err := a.do(ctx, wire.Request{Op: wire.OpMove, Path: []byte(from), To: []byte(to)})
	return fileInfo(to, reply.File), err
}

// ReadFile implements [core.AwakeFiles]. The content can be read until ctx ends.
func (a *Awake) ReadFile(ctx context.Context, name string) (core.FileInfo, io.ReadCloser, error) {
	x, reply, err := a.begin(ctx, wire.Request{Op: wire.OpRead, Path: []byte(name)})
	if err != nil {
		return core.FileInfo{}, nil, err
	}
	info := fileInfo(name, reply.File)
	return info, &download{x, int64(info.Size), context.AfterFunc(ctx, x.close)}, nil
}

// download gives exactly the bytes that were announced.
type download struct {
	*exchange
	left int64
	stop func() bool
}

func (d *download) Read(p []byte) (int, error) {
	if d.left == 0 {
		return 0, io.EOF
	}
	n, err := d.stream.Read(p[:min(int64(len(p)), d.left)])
	if d.left -= int64(n); err != nil {
		return n, fmt.Errorf("the file has shrunk, or the session has ended: %w", io.ErrUnexpectedEOF)
	}
	return n, nil
}

func (d *download) Close() error {
	d.stop()
	d.close()
	return nil
}

// WriteFile implements [core.AwakeFiles].
func (a *Awake) WriteFile(ctx context.Context, name string, content io.Reader) (core.FileInfo, error) {
	x, _, err := a.begin(ctx, wire.Request{Op: wire.OpWrite, Path: []byte(name)})
	if err != nil {
		return core.FileInfo{}, err
	}
	defer x.close()
	// A full disk is reported while the content is still being sent.
	var reply wire.Reply
	replied := make(chan error, 1)
	go func() {
		var err error
		reply, err = x.reply()
		replied <- err
	}()
	err = x.during(ctx, func() error {
		var frame []byte
		for part := make([]byte, partSize/2); len(replied) == 0; {
			n, err := content.Read(part)
			if frame = wire.Append(frame[:0], wire.KindContent, part[:n]); errors.Is(err, io.EOF) {
				frame = wire.Append(frame, wire.KindTreeEnd, nil)
			} else if err != nil {
				return err
			}
			if _, problem := x.stream.Write(frame); problem != nil {
				return lostError(problem)
			}
			if err != nil {
				break
			}
		}
		_ = x.stream.SetDeadline(time.Now().Add(replyTimeout))
		return <-replied
	})
	if err != nil {
		return core.FileInfo{}, err
	}
	return fileInfo(name, reply.File), nil
}

// List implements [core.AwakeFiles].
func (a *Awake) List(ctx context.Context, name string, depth int) (entries []core.FileInfo, err error) {
	x, _, err := a.begin(ctx, wire.Request{Op: wire.OpList, Path: []byte(name), Depth: depth})
	if err != nil {
		return nil, err
	}
	defer x.close()
	_ = x.stream.SetDeadline(time.Now().Add(replyTimeout))
	err = x.during(ctx, func() error {
		for nameBytes := 0; ; {
			kind, payload, err := x.next()
			if err != nil {
				return err
			}
			if kind != wire.KindEntry {
				_, err := parseReply(kind, payload)
				return err
			}
			var info wire.FileInfo
			if err := decode(payload, &info); err != nil {
				return err
			}
			nameBytes += len(name) + len(info.Path) + len(info.Target)
			if len(entries) == wire.MaxListed || nameBytes > maxNameBytes {
				return core.Errorf(core.ErrBadRequest, "the list is too long: list fewer levels")
			}
			if err := checkMirroredPath(string(info.Path)); err != nil {
				return lostError(fmt.Errorf("an entry %w", err))
			}
			entries = append(entries, fileInfo(path.Join(name, string(info.Path)), info))
		}
	})
	return entries, err
}

const (
	maxWatchers = 16
	// maxUnread bounds the memory of a watcher's unread events. Each counts as its path and eventSize.
	maxUnread, eventSize = 1 << 20, 64
)

// Watch implements [core.AwakeFiles].
func (a *Awake) Watch(ctx context.Context, name string, recursive bool) (core.FileWatcher, error) {
	if a.watchers.Add(1) > maxWatchers {
		a.watchers.Add(-1)
		return nil, core.Errorf(core.ErrBadRequest, "the session has the most watchers allowed (%d): stop one", maxWatchers)
	}
	x, _, err := a.begin(ctx, wire.Request{Op: wire.OpWatch, Path: []byte(name), Recursive: recursive})
	if err != nil {
		a.watchers.Add(-1)
		return nil, err
	}
	w := &watcher{exchange: x, changed: make(chan struct{}, 1)}
	w.stop = sync.OnceFunc(func() {
		x.close()
		a.watchers.Add(-1)
	})
	go func() {
		for w.add(w.receive()) {
		}
		x.close() // it counts as a watcher until it is closed, for it may have unread events
	}()
	return w, nil
}

// watcher reads events as they come, so that a caller can poll for them.
type watcher struct {
	*exchange
	stop    func()
	changed chan struct{}

	mu     sync.Mutex
	unread []core.FileEvent
	size   int
	err    error
}

// Close implements [core.FileWatcher].
func (w *watcher) Close() { w.stop() }

func (w *watcher) receive() (core.FileEvent, error) {
	kind, payload, err := w.next()
	if err != nil {
		return core.FileEvent{}, err
	}
	if kind != wire.KindEvent {
		_, err := parseReply(kind, payload)
		return core.FileEvent{}, cmp.Or(err, unexpected(kind))
	}
	var event wire.FileEvent
	if decode(payload, &event) != nil || checkMirroredPath(string(event.Path)) != nil ||
		!slices.Contains([]string{"create", "write", "remove", "rename", "chmod"}, event.Kind) {
		return core.FileEvent{}, unexpected(kind)
	}
	return core.FileEvent{Path: string(event.Path), Kind: event.Kind}, nil
}

// add reports whether the watch goes on.
func (w *watcher) add(event core.FileEvent, err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.size += len(event.Path) + eventSize; err == nil && w.size > maxUnread {
		err = core.Errorf(core.ErrBadRequest, "too many changes were left unread: watch again, and read them sooner")
	}
	if w.err = err; err == nil {
		w.unread = append(w.unread, event)
	}
	select {
	case w.changed <- struct{}{}:
	default:
	}
	return err == nil
}

// Next implements [core.FileWatcher].
func (w *watcher) Next(ctx context.Context) ([]core.FileEvent, error) {
	for {
		w.mu.Lock()
		events, err := w.unread, cmp.Or(w.err, ctx.Err())
		w.unread, w.size = nil, 0
		w.mu.Unlock()
		if len(events) > 0 {
			return events, nil
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-w.changed:
		case <-ctx.Done():
		}
	}
}
