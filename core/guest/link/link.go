// Package link is the host's side of the stream to a guest. It trusts nothing that comes back.
package link

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// AwaitHello reads a guest's first line, by which it says that the box is set up.
func AwaitHello(guest io.Reader) error {
	hello := make([]byte, len(wire.Hello))
	if _, err := io.ReadFull(guest, hello); err != nil {
		return lostError(err)
	}
	if string(hello) != wire.Hello {
		return errors.New("sandbox-guest and sandbox are from different releases: install both from the same release")
	}
	return nil
}

// Link talks to one guest. Requests are queued, and Flush sends them together. Kill, Interrupt and SetDeadline may be
// called from any goroutine, and the other methods from one at a time.
type Link struct {
	session   *yamux.Session
	stream    *yamux.Stream
	frames    *wire.Reader
	queued    []byte
	toCollect []Folder
	input     *yamux.Stream
	writing   sync.Mutex

	// spawned counts the processes, awaited is the one whose frames are read, and ended has the interpreters that were lost.
	spawned wire.ProcessID
	awaited *Process
	ended   map[wire.ProcessID]bool
	// timeUp is that of the latest clock.
	timeUp func(wire.TimeUp)
}

// Open starts the conversation. It ends when the box is closed.
func Open(box io.ReadWriteCloser) (*Link, error) {
	session, err := yamux.Client(box, wire.Multiplexing())
	if err != nil {
		return nil, err
	}
	stream, err := session.OpenStream()
	if err != nil {
		return nil, errors.Join(err, session.Close())
	}
	return &Link{ended: map[wire.ProcessID]bool{}, session: session, stream: stream, frames: &wire.Reader{Reader: stream}}, nil
}

// Put queues files for a folder beneath the box's root.
func (l *Link) Put(dir string, files []core.Blob) {
	for _, file := range files {
		name := strings.TrimPrefix(dir+"/"+file.Path, "/")
		l.queued = wire.AppendJSON(l.queued, wire.KindFile, wire.FileHeader{Path: []byte(name), Size: int64(len(file.Data))})
		l.queued = append(l.queued, file.Data...)
	}
}

// PutSent queues a copy of the next file that was handed to the guest beside the stream.
func (l *Link) PutSent(name string) {
	l.queued = wire.Append(l.queued, wire.KindSentFile, []byte(name))
}

// Remove queues the deletion of a file in a folder beneath the box's root.
func (l *Link) Remove(dir, name string) {
	l.queued = wire.Append(l.queued, wire.KindRemove, []byte(dir+"/"+name))
}

// Alive is false once the box has ended.
func (l *Link) Alive() bool { return !l.session.IsClosed() }

// Flush sends what is queued.
func (l *Link) Flush() error {
	frames := l.queued
	l.queued = nil
	return l.write(frames)
}

func (l *Link) write(frames []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if _, err := l.stream.Write(frames); err != nil {
		return lostError(err)
	}
	return nil
}

// SetDeadline bounds every wait on the guest. The zero time lifts the bound.
func (l *Link) SetDeadline(t time.Time) { _ = l.stream.SetDeadline(t) }

func (l *Link) next() (wire.Kind, []byte, error) {
	kind, payload, err := l.nextFrame()
	if err != nil {
		return 0, nil, lostError(err)
	}
	if kind == wire.KindFailure {
		return 0, nil, errors.New(sanitize(string(payload)))
	}
	return kind, payload, nil
}

// ErrLost means that the guest ended, stalled or broke the protocol.
var ErrLost = errors.New("the box stopped answering")

// disconnectErrors are the errors that the stream returns when the guest has ended.
var disconnectErrors = []error{io.EOF, io.ErrUnexpectedEOF, syscall.EPIPE, syscall.ECONNRESET, yamux.ErrStreamClosed, yamux.ErrSessionShutdown, yamux.ErrConnectionReset}

func lostError(err error) error {
	if slices.ContainsFunc(disconnectErrors, func(target error) bool { return errors.Is(err, target) }) {
		return fmt.Errorf("%w, because it was killed or crashed", ErrLost)
	}
	return fmt.Errorf("%w (%w)", ErrLost, err)
}

func unexpected(kind wire.Kind) error { return lostError(fmt.Errorf("unexpected frame %d", kind)) }

func decode(payload []byte, message any) error {
	if err := json.Unmarshal(payload, message); err != nil {
		return lostError(errors.New("malformed frame"))
	}
	return nil
}

// sanitize makes text from a guest safe to quote in a message.
func sanitize(text string) string { return core.Printable(fmt.Sprintf("%.300s", text)) }
