package link

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

const (
	// maxStreams bounds a box's open streams, and so their buffers. A guest can keep a stream that the host has closed.
	// The last few are for the requests that end or stop processes.
	maxStreams, spareStreams = 256, 16
	// replyTimeout bounds the wait for a reply that does not depend on a program.
	replyTimeout = time.Minute
)

// Awake talks to the guest of an awake session. It is safe for concurrent use, also beside the [Link].
type Awake struct {
	session *yamux.Session
	// watchers counts the open ones.
	watchers atomic.Int32
}

// StayAwake queues the change to an awake session's box.
func (l *Link) StayAwake(layers []string) *Awake {
	l.queued = wire.AppendJSON(l.queued, wire.KindAwake, layers)
	return &Awake{session: l.session}
}

// UseWorkspace queues the choice of where later paths start.
func (l *Link) UseWorkspace(choice wire.Workspace) {
	l.queued = wire.AppendJSON(l.queued, wire.KindWorkspace, choice)
}

// Done is closed when the box has ended.
func (a *Awake) Done() <-chan struct{} { return a.session.CloseChan() }

// Buffers is about the most that the host keeps for the open streams, beyond those that any box has.
func (a *Awake) Buffers() core.Size {
	// A stream has its window, its frame, and for a command the script and the variables.
	const usualStreams, streamSize = 4, 512 * core.KiB
	return core.Size(max(a.session.NumStreams()-usualStreams, 0))*streamSize + core.Size(a.watchers.Load())*maxUnread
}

// exchange is the stream of one request.
type exchange struct {
	stream *yamux.Stream
	frames *wire.Reader
}

// begin sends a request and reads its first reply. Unless it gives an error, the caller closes the exchange.
func (a *Awake) begin(ctx context.Context, request wire.Request) (x *exchange, reply wire.Reply, err error) {
	room := maxStreams - spareStreams
	switch request.Op {
	case wire.OpSignal, wire.OpFreeze, wire.OpThaw, wire.OpKillAll, wire.OpUsage:
		room = maxStreams
	default:
	}
	if a.session.NumStreams() >= room {
		return nil, reply, core.Errorf(core.ErrBusy, "the session has too many calls in progress: try again when some have ended")
	}
	frame := wire.AppendJSON(nil, wire.KindRequest, request)
	if len(frame) > wire.MaxPayload {
		return nil, reply, core.Errorf(core.ErrBadRequest, "the request is larger than the limit of %s: send its data as a file", core.Size(wire.MaxPayload))
	}
	stream, err := a.session.OpenStream()
	if err != nil {
		return nil, reply, lostError(err)
	}
	x = &exchange{stream, &wire.Reader{Reader: stream}}
	if request.Op != wire.OpInput {
		_ = stream.SetDeadline(time.Now().Add(replyTimeout))
	}
	err = x.during(ctx, func() error {
		if _, err := stream.Write(frame); err != nil {
			return lostError(err)
		}
		reply, err = x.reply()
		return err
	})
	if err != nil {
		x.close()
		return nil, reply, err
	}
	_ = stream.SetDeadline(time.Time{})
	return x, reply, nil
}

func (a *Awake) do(ctx context.Context, request wire.Request) (wire.Reply, error) {
	x, reply, err := a.begin(ctx, request)
	if err == nil {
		x.close()
	}
	return reply, err
}

// during breaks off the stream if ctx ends before use returns.
func (x *exchange) during(ctx context.Context, use func() error) error {
	stop := context.AfterFunc(ctx, x.close)
	if err := use(); stop() {
		return err
	}
	return ctx.Err()
}

func (x *exchange) close() {
	_ = x.stream.SetDeadline(time.Now())
	_ = x.stream.Close()
}

func (x *exchange) next() (wire.Kind, []byte, error) {
	kind, payload, err := x.frames.Next()
	if err != nil {
		return 0, nil, lostError(err)
	}
	return kind, payload, nil
}

func (x *exchange) reply() (wire.Reply, error) {
	kind, payload, err := x.next()
	if err != nil {
		return wire.Reply{}, err
	}
	return parseReply(kind, payload)
}

// causes gives what an error of the box matches, by the name of its number.
var causes = map[string][]error{
	"ENOENT": {core.ErrNotFound, fs.ErrNotExist}, "ESRCH": {core.ErrNotFound},
	"EEXIST": {core.ErrConflict, fs.ErrExist}, "EPIPE": {core.ErrConflict},
	"EACCES": {core.ErrForbidden, fs.ErrPermission}, "EPERM": {core.ErrForbidden, fs.ErrPermission},
	"EROFS": {core.ErrForbidden, fs.ErrPermission, syscall.EROFS}, "ENOTDIR": {core.ErrBadRequest, syscall.ENOTDIR},
	"ENOSPC": {core.ErrBadRequest, syscall.ENOSPC}, "EAGAIN": {core.ErrBusy},
}

func parseReply(kind wire.Kind, payload []byte) (reply wire.Reply, err error) {
	if kind != wire.KindReply {
		return reply, unexpected(kind)
	}
	if err := decode(payload, &reply); err != nil || reply.Problem == "" {
		return reply, err
	}
	return reply, core.Errorf(cmp.Or(errors.Join(causes[reply.Errno]...), core.ErrBadRequest), "%s", sanitize(reply.Problem))
}

// Do asks for an operation that has no arguments.
func (a *Awake) Do(ctx context.Context, op wire.Op) (wire.Reply, error) {
	return a.do(ctx, wire.Request{Op: op})
}

// AwakeProcess implements [core.AwakeProcess].
type AwakeProcess struct {
	awake  *Awake
	output *exchange
	pid    int
}

// Start starts a program. It waits for the answer even if ctx ends, so that no program runs without the host's knowledge.
func (a *Awake) Start(ctx context.Context, start wire.Start) (*AwakeProcess, error) {
	x, reply, err := a.begin(context.WithoutCancel(ctx), wire.Request{Op: wire.OpStart, Start: &start})
	if err != nil {
		return nil, err
	}
	return &AwakeProcess{a, x, reply.PID}, nil
}

// PID implements [core.AwakeProcess].
func (p *AwakeProcess) PID() int { return p.pid }

// Next passes on the output until the program has ended or, as an interpreter, has answered.
func (p *AwakeProcess) Next(stdout, stderr io.Writer) (exit wire.Exit, err error) {
	defer func() {
		if err != nil || len(exit.Answer) == 0 {
			p.output.close()
		}
	}()
	for {
		kind, payload, err := p.output.next()
		switch {
		case err != nil:
			return exit, err
		case kind == wire.KindStdout:
			_, _ = stdout.Write(payload) // the program goes on without its reader
		case kind == wire.KindStderr:
			_, _ = stderr.Write(payload)
		case kind == wire.KindExit:
			err := decode(payload, &exit)
			exit.Code, exit.Signal = exit.Code&0xff, sanitize(exit.Signal)
			return exit, err
		case kind != wire.KindProcess:
			return exit, unexpected(kind)
		}
	}
}

// Wait implements [core.AwakeProcess].
func (p *AwakeProcess) Wait(stdout, stderr io.Writer) (core.CommandExit, error) {
	defer p.output.close()
	exit, err := p.Next(stdout, stderr)
	return core.CommandExit{Code: exit.Code, Signal: exit.Signal}, err
}

// Abandon ends the wait for a program that the guest does not report on.
func (p *AwakeProcess) Abandon() { p.output.close() }

func (p *AwakeProcess) do(ctx context.Context, request wire.Request) error {
	request.PID = p.pid
	_, err := p.awake.do(ctx, request)
	return err
}

// SendInput implements [core.AwakeProcess].
func (p *AwakeProcess) SendInput(ctx context.Context, data []byte) (err error) {
	for ; len(data) > 0 && err == nil; data = data[min(len(data), partSize):] {
		err = p.do(ctx, wire.Request{Op: wire.OpInput, Data: data[:min(len(data), partSize)]})
	}
	return err
}

// CloseInput implements [core.AwakeProcess].
func (p *AwakeProcess) CloseInput(ctx context.Context) error {
	return p.do(ctx, wire.Request{Op: wire.OpCloseInput})
}

// Signal implements [core.AwakeProcess].
func (p *AwakeProcess) Signal(ctx context.Context, name string) error {
	return p.do(ctx, wire.Request{Op: wire.OpSignal, Data: []byte(name)})
}

// Resize implements [core.AwakeProcess].
func (p *AwakeProcess) Resize(ctx context.Context, size core.WindowSize) error {
	return p.do(ctx, wire.Request{Op: wire.OpResize, Size: wire.WindowSize(size)})
}

// Send gives an interpreter a message.
func (p *AwakeProcess) Send(ctx context.Context, message string) error {
	return p.do(ctx, wire.Request{Op: wire.OpMessage, Data: []byte(message)})
}
