package link

import (
	"io"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// Process is one of the programs in a box. Kill, Interrupt, Signal and Resize may be called from any goroutine.
type Process struct {
	link *Link
	id   wire.ProcessID
}

// Spawn queues the start of a process. The box's other processes must be interpreters that wait for a cell.
func (l *Link) Spawn(start wire.Start) *Process {
	l.spawned++
	p := &Process{link: l, id: l.spawned}
	l.queued = wire.AppendJSON(p.address(l.queued), wire.KindStart, start)
	return p
}

func (p *Process) address(frames []byte) []byte { return wire.AppendID(frames, wire.KindProcess, p.id) }

func (p *Process) queue(kind wire.Kind, payload []byte) {
	p.link.queued = wire.Append(p.address(p.link.queued), kind, payload)
}

// Feed queues the process's stdin, which may be nil, and copies it in the background.
func (p *Process) Feed(stdin io.Reader) error {
	l := p.link
	if l.input != nil {
		_ = l.input.SetWriteDeadline(time.Now()) // what the last call did not read
	}
	if stdin == nil {
		p.queue(wire.KindNoInput, nil)
		return nil
	}
	input, err := l.session.OpenStream()
	if err != nil {
		return lostError(err)
	}
	l.input = input
	p.queue(wire.KindInput, nil)
	go func() {
		_, _ = io.Copy(input, stdin) // a program need not read its input
		_ = input.Close()
	}()
	return nil
}

// Send queues a message for an interpreter, which answers a cell and exits after anything else. Feed comes first.
func (p *Process) Send(fields []string, isCell bool) {
	kind := wire.KindRun
	if isCell {
		kind = wire.KindCell
	}
	p.queue(kind, []byte(strings.Join(fields, "\x00")))
}

// Kill ends the process and all that it started. If it was running, its last output and its exit still follow.
func (p *Process) Kill() { _ = p.link.write(wire.Append(p.address(nil), wire.KindKill, nil)) }

// Interrupt asks an interpreter to abandon its cell.
func (p *Process) Interrupt() { _ = p.link.write(wire.Append(p.address(nil), wire.KindInterrupt, nil)) }

// Signal implements [core.Process].
func (p *Process) Signal(name string) {
	_ = p.link.write(wire.Append(p.address(nil), wire.KindSignal, []byte(name)))
}

// Resize implements [core.Process].
func (p *Process) Resize(size core.WindowSize) {
	_ = p.link.write(wire.AppendJSON(p.address(nil), wire.KindResize, wire.WindowSize(size)))
}

// Expire sends a signal to a process that is about to be killed. However it then ends, it counts as killed.
func (p *Process) Expire(signal string) {
	_ = p.link.write(wire.Append(p.address(nil), wire.KindExpire, []byte(signal)))
}

// Ended reports whether the guest has said that the interpreter ended between its calls. [Link.Check] brings that up to date.
func (p *Process) Ended() bool { return p.link.ended[p.id] }

// Wait passes on the process's output until it exits or, as an interpreter, answers.
func (p *Process) Wait(stdout, stderr io.Writer) (*wire.Exit, error) {
	l := p.link
	l.awaited = p
	defer func() { l.awaited = nil }()
	for {
		kind, payload, err := l.next()
		switch {
		case err != nil:
		case kind == wire.KindStdout:
			_, err = stdout.Write(payload)
		case kind == wire.KindStderr:
			_, err = stderr.Write(payload)
		case kind == wire.KindTimeUp:
			err = l.handleTimeUp(payload)
		case kind == wire.KindExit:
			var exit wire.Exit
			l.timeUp = nil
			if err = decode(payload, &exit); err == nil {
				exit.Code, exit.Signal, exit.BadDir = exit.Code&0xff, sanitize(exit.Signal), sanitize(exit.BadDir)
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

// Check sends what is queued and waits for the guest, which answers as for an exit. If dir is a path at which no
// process can start, problem says why.
func (l *Link) Check(dir string) (problem string, err error) {
	l.queued = wire.Append(l.queued, wire.KindCheck, []byte(dir))
	if err := l.Flush(); err != nil {
		return "", err
	}
	exit, err := (&Process{link: l}).Wait(io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	return exit.BadDir, nil
}

// Reserve queues a change of the disk space that the guest keeps from code.
func (l *Link) Reserve(size int64) { l.queued = wire.AppendJSON(l.queued, wire.KindReserve, size) }

// nextFrame reads past all that is about a process which nobody waits for.
func (l *Link) nextFrame() (wire.Kind, []byte, error) {
	for {
		kind, payload, err := l.frames.Next()
		if err != nil || (kind != wire.KindEnded && kind != wire.KindProcess) {
			return kind, payload, err
		}
		id := wire.ParseID(payload)
		if kind == wire.KindEnded {
			l.ended[min(id, l.spawned+1)] = true // a guest must not be able to fill the map
			continue
		}
		if kind, payload, err = l.frames.Next(); err != nil || (l.awaited != nil && l.awaited.id == id) {
			return kind, payload, err
		}
	}
}

// The methods below act on the process that was started last.

func (l *Link) latest() *Process { return &Process{link: l, id: l.spawned} }

// Start is [Link.Spawn].
func (l *Link) Start(start wire.Start) { l.Spawn(start) }

// Feed is [Process.Feed].
func (l *Link) Feed(stdin io.Reader) error { return l.latest().Feed(stdin) }

// Run queues the message that has the interpreter run a program. Feed comes first.
func (l *Link) Run(fields []string) { l.latest().Send(append([]string{"run"}, fields...), false) }

// Cell is Run for a cell of a session.
func (l *Link) Cell(fields []string) { l.latest().Send(append([]string{"cell"}, fields...), true) }

// Kill is [Process.Kill].
func (l *Link) Kill() { l.latest().Kill() }

// Interrupt is [Process.Interrupt].
func (l *Link) Interrupt() { l.latest().Interrupt() }

// Wait is [Process.Wait].
func (l *Link) Wait(stdout, stderr io.Writer) (*wire.Exit, error) {
	return l.latest().Wait(stdout, stderr)
}
