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
		return lost(err)
	}
	if string(hello) != wire.Hello {
		return errors.New("sandbox-guest is of another release than sandbox: install both from the same one")
	}
	return nil
}

// Link talks to one guest. Orders are queued, and leave together on Flush. Kill, Interrupt and SetDeadline may be
// called from any goroutine, and the rest from one at a time.
type Link struct {
	session *yamux.Session
	stream  *yamux.Stream
	frames  *wire.Reader
	queued  []byte
	then    []Folder
	input   *yamux.Stream
	writing sync.Mutex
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
	return &Link{session: session, stream: stream, frames: &wire.Reader{Reader: stream}}, nil
}

// Put queues files for a folder beneath the box's root.
func (l *Link) Put(dir string, files []core.Blob) {
	for _, file := range files {
		name := strings.TrimPrefix(dir+"/"+file.Path, "/")
		l.queued = wire.AppendJSON(l.queued, wire.KindFile, wire.FileHeader{Path: []byte(name), Size: int64(len(file.Data))})
		l.queued = append(l.queued, file.Data...)
	}
}

// Start queues a step.
func (l *Link) Start(start wire.Start) { l.queued = wire.AppendJSON(l.queued, wire.KindStart, start) }

// Remove queues the deletion of a file in a folder beneath the box's root.
func (l *Link) Remove(dir, name string) {
	l.queued = wire.Append(l.queued, wire.KindRemove, []byte(dir+"/"+name))
}

// Run queues the message that has the worker run a program. Feed comes first.
func (l *Link) Run(fields []string) { l.tell(wire.KindRun, "run", fields) }

// Cell is Run for a cell of a session.
func (l *Link) Cell(fields []string) { l.tell(wire.KindCell, "cell", fields) }

func (l *Link) tell(kind wire.Kind, verb string, fields []string) {
	l.queued = wire.Append(l.queued, kind, []byte(strings.Join(append([]string{verb}, fields...), "\x00")))
}

// Alive is false once the box has ended.
func (l *Link) Alive() bool { return !l.session.IsClosed() }

// Feed queues the step's stdin, which may be nil, and copies it in the background.
func (l *Link) Feed(stdin io.Reader) error {
	if l.input != nil {
		_ = l.input.SetWriteDeadline(time.Now()) // what the last cell did not read
	}
	if stdin == nil {
		l.queued = wire.Append(l.queued, wire.KindNoInput, nil)
		return nil
	}
	input, err := l.session.OpenStream()
	if err != nil {
		return lost(err)
	}
	l.input, l.queued = input, wire.Append(l.queued, wire.KindInput, nil)
	go func() {
		_, _ = io.Copy(input, stdin) // a program need not read its input
		_ = input.Close()
	}()
	return nil
}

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
		return lost(err)
	}
	return nil
}

// Kill asks the guest to end the step. Its last output and its exit still follow.
func (l *Link) Kill() { _ = l.write(wire.Append(nil, wire.KindKill, nil)) }

// Interrupt asks the worker to abandon its cell.
func (l *Link) Interrupt() { _ = l.write(wire.Append(nil, wire.KindInterrupt, nil)) }

// SetDeadline bounds every wait on the guest. The zero time lifts the bound.
func (l *Link) SetDeadline(t time.Time) { _ = l.stream.SetDeadline(t) }

// Wait passes on the step's output until it exits or its worker answers.
func (l *Link) Wait(stdout, stderr io.Writer) (*wire.Exit, error) {
	for {
		kind, payload, err := l.next()
		switch {
		case err != nil:
		case kind == wire.KindStdout:
			_, err = stdout.Write(payload)
		case kind == wire.KindStderr:
			_, err = stderr.Write(payload)
		case kind == wire.KindExit:
			var exit wire.Exit
			if err = decode(payload, &exit); err == nil {
				exit.Code, exit.Signal = exit.Code&0xff, clause(exit.Signal)
				return &exit, nil
			}
		default:
			err = unexpected(kind)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *Link) next() (wire.Kind, []byte, error) {
	kind, payload, err := l.frames.Next()
	if err != nil {
		return 0, nil, lost(err)
	}
	if kind == wire.KindFailure {
		return 0, nil, errors.New(clause(string(payload)))
	}
	return kind, payload, nil
}

// ErrLost means that the guest ended, stalled or broke the protocol.
var ErrLost = errors.New("the box stopped answering")

// hangUps are the ways in which the end of the guest shows on the stream.
var hangUps = []error{io.EOF, io.ErrUnexpectedEOF, syscall.EPIPE, syscall.ECONNRESET, yamux.ErrStreamClosed, yamux.ErrSessionShutdown, yamux.ErrConnectionReset}

func lost(err error) error {
	if slices.ContainsFunc(hangUps, func(hangUp error) bool { return errors.Is(err, hangUp) }) {
		return fmt.Errorf("%w, because it was killed or crashed", ErrLost)
	}
	return fmt.Errorf("%w (%w)", ErrLost, err)
}

func unexpected(kind wire.Kind) error { return lost(fmt.Errorf("unexpected frame %d", kind)) }

func decode(payload []byte, message any) error {
	if err := json.Unmarshal(payload, message); err != nil {
		return lost(errors.New("malformed frame"))
	}
	return nil
}

// clause makes a guest's words safe to quote in a message.
func clause(text string) string { return core.Printable(fmt.Sprintf("%.300s", text)) }
