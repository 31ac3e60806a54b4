package guest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// process is a program that the host started, and all that it starts in turn.
type process struct {
	guest   *guest
	table   *processTable
	id      wire.ProcessID
	pid     int
	stdin   stdin
	control *os.File
	// pidfd is set for a fork's interpreter. The guest is not the one to reap that, so its ID may be another's by now.
	pidfd *os.File
	// outputs are stdout and stderr, or the terminal alone.
	outputs []*output
	// terminal is the guest's copy of the program's end of its terminal, or zero.
	terminal int

	// The table's lock guards the rest.
	state state
	// stopped is set while it waits for SIGCONT, and stopRequested once the host has asked for the end of it or its cell.
	stopped, stopRequested bool
	// expired is set once it has been told that its time is up.
	expired bool
	// childCPU is what reaped processes used, and countedCPU what earlier reports covered.
	childCPU, countedCPU time.Duration
	// peakRSS is that of the processes that were reaped since the last report.
	peakRSS int64
	exit    wire.Exit
}

// state says what the host expects of a process.
type state int

const (
	running state = iota // its exit
	booting              // an interpreter's first message
	inCell               // an interpreter's next message
	waiting              // nothing
	ending               // its exit, once what it left behind is gone too
	ended
)

// handleForProcess handles a frame about the addressed process, which may have ended while the frame was on its way.
func (g *guest) handleForProcess(kind wire.Kind, payload []byte) error {
	p := g.processes.find(g.addressed)
	switch kind {
	case wire.KindInput:
		input, err := g.session.Accept()
		if err != nil {
			return err
		}
		if p == nil {
			go discard(input)
			return nil
		}
		return p.stdin.feed(input)
	case wire.KindNoInput:
		if p != nil {
			return p.stdin.feed(nil)
		}
	case wire.KindRun, wire.KindCell:
		if p == nil || !p.sendMessage(payload, kind == wire.KindCell) {
			g.report(g.addressed, wire.Exit{Code: 128 + int(unix.SIGKILL), Signal: unix.SIGKILL.String()})
		}
	case wire.KindInterrupt:
		if p != nil {
			p.interrupt()
		}
	case wire.KindKill:
		if p != nil {
			p.kill()
		}
	case wire.KindExpire:
		if p != nil {
			p.expire(unix.SignalNum(string(payload)))
		}
	case wire.KindSignal:
		if p != nil {
			p.signalGroup(unix.SignalNum(string(payload)))
		}
	case wire.KindResize:
		if p != nil {
			return withMessage(payload, p.resize)
		}
	default:
		return fmt.Errorf("unknown frame %d", kind)
	}
	return nil
}

func (g *guest) start(request wire.Start) error {
	p := &process{guest: g, table: g.processes, id: g.addressed}
	if err := p.launch(request, func(spawn func() (int, error)) error { return g.processes.add(p, spawn) }); err != nil {
		return err
	}
	for _, stream := range p.outputs {
		go stream.pump()
	}
	if p.control != nil {
		go p.readReplies()
	}
	return nil
}

// launch makes the process's streams, and has add start it.
func (p *process) launch(request wire.Start, add func(spawn func() (pid int, err error)) error) error {
	g := p.guest
	if len(request.Command) == 0 {
		return errors.New("the process has no command")
	}
	program, err := lookPath("", request.Command[0], request.Variables["PATH"])
	if err != nil {
		return err
	}
	attr := &syscall.ProcAttr{Dir: cmp.Or(request.Dir, g.workDir), Sys: &syscall.SysProcAttr{Setpgid: true}}
	switch {
	case request.Terminal == nil:
		attr.Files, err = p.connect(request.Control)
	case os.Getpid() != 1:
		// Without namespaces, the terminal would be one of the host's.
		return errors.New("this backend has no terminals: use native or docker")
	default:
		attr.Sys = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		attr.Files, err = p.connectTerminal(*request.Terminal)
	}
	if err != nil {
		return fmt.Errorf("make the program's streams: %w", err)
	}
	childFDs := attr.Files // a spawner may add to the list
	attr.Env = append(attr.Env, environ(request.Variables)...)
	err = add(func() (int, error) {
		pid, err := g.spawner.Spawn(program, append([]string{program}, request.Command[1:]...), attr)
		if err == nil && request.Nice > 0 {
			_ = unix.Setpriority(unix.PRIO_PGRP, pid, request.Nice) // It fails if the priority is lower already.
		}
		return pid, err
	})
	for _, fd := range childFDs {
		_ = unix.Close(int(fd))
	}
	if err != nil {
		p.closePipes()
		return fmt.Errorf("start %s: %w", program, err)
	}
	return nil
}

// connect makes the process's streams and gives the child's ends, which block as programs expect.
func (p *process) connect(control bool) ([]uintptr, error) {
	var in, out, errs [2]int
	err := errors.Join(unix.Pipe2(in[:], unix.O_CLOEXEC), unix.Pipe2(out[:], unix.O_CLOEXEC), unix.Pipe2(errs[:], unix.O_CLOEXEC))
	if err != nil {
		return nil, err
	}
	p.stdin.writer, p.stdin.closed = nonblockingFile(in[1]), make(chan struct{})
	p.outputs = []*output{
		{pipe: nonblockingFile(out[0]), process: p.id, kind: wire.KindStdout, send: p.guest.send},
		{pipe: nonblockingFile(errs[0]), process: p.id, kind: wire.KindStderr, send: p.guest.send},
	}
	childFDs := []uintptr{uintptr(in[0]), uintptr(out[1]), uintptr(errs[1])}
	if control {
		own, end, err := socketPair(unix.SOCK_STREAM)
		if err != nil {
			return nil, err
		}
		p.control, p.state = own, booting
		if p.stdin.keptFD, err = unix.FcntlInt(uintptr(in[0]), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return nil, err
		}
		childFDs = append(childFDs, uintptr(end))
	}
	return childFDs, nil
}

// socketPair returns the guest's end, and a child's, which blocks.
func socketPair(kind int) (own *os.File, child int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	return nonblockingFile(pair[0]), pair[1], nil
}

func environ(variables map[string]string) (list []string) {
	for name, value := range variables {
		list = append(list, name+"="+value)
	}
	return list
}

func nonblockingFile(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // can't fail on a descriptor that was just made
	return os.NewFile(uintptr(fd), "pipe")
}

// lookPath looks beneath root, which is empty or ends in a slash.
func lookPath(root, name, path string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if program := filepath.Join(dir, name); unix.Access(root+program, unix.X_OK) == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s is not on the box's PATH", name)
}

func (p *process) kill() {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	if p.state != ending && p.state != ended {
		p.stopRequested = true
		p.table.signal(p, unix.SIGKILL)
	}
}

func (p *process) signalGroup(signal unix.Signal) {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	if p.state == running && (p.pidfd == nil || p.signalAlone(0) == nil) {
		_ = unix.Kill(-p.pid, signal)
	}
}

func (p *process) expire(signal unix.Signal) {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	if p.state == running || p.state == inCell {
		p.stopRequested, p.expired = true, true
		_ = p.signalAlone(signal)
	}
}

// signalAlone reaches the program, and nothing that it started.
func (p *process) signalAlone(signal unix.Signal) error {
	if p.pidfd != nil {
		return unix.PidfdSendSignal(fdOf(p.pidfd), signal, nil, 0)
	}
	return unix.Kill(p.pid, signal)
}

func (p *process) noteExit(status unix.WaitStatus) {
	p.exit.Code = status.ExitStatus()
	if status.Signaled() {
		p.exit.Code, p.exit.Signal = 128+int(status.Signal()), status.Signal().String()
	}
	p.exit.Killed = p.stopRequested && (status.Signaled() || p.state == inCell || p.expired)
	p.state = ending
}

// withUsage adds what was used since the last report, given the figures of the process itself if it still runs.
func (p *process) withUsage(exit wire.Exit, ownCPU time.Duration, resident int64) wire.Exit {
	used := p.childCPU + ownCPU
	exit.CPU, exit.PeakRSS = max(0, used-p.countedCPU), max(p.peakRSS, resident)
	p.countedCPU, p.peakRSS = used, 0
	return exit
}

func (p *process) reportExit(exit wire.Exit) {
	p.closeStreams()
	p.guest.report(p.id, exit)
}

// reportLoss tells the host of an interpreter that ended between its calls. If the box has had no other process, hanging
// up does that without the host having to ask before each call.
func (p *process) reportLoss(hangUp bool) {
	if hangUp {
		_ = p.guest.session.Close()
		return
	}
	p.guest.send(wire.AppendID(nil, wire.KindEnded, p.id))
	p.closeStreams()
}

func (p *process) closeStreams() {
	for _, stream := range p.outputs {
		stream.drain()
	}
	p.closePipes()
}

func (p *process) closePipes() {
	for _, stream := range p.outputs {
		_ = stream.pipe.Close()
	}
	p.stdin.close()
	if p.terminal != 0 {
		_ = unix.Close(p.terminal)
	}
	if p.control != nil {
		_ = p.control.Close()
	}
}
