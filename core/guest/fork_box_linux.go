package guest

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/confine"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/fdpass"
	"sandbox/core/internal/forkcheck"
)

// forkTimeout bounds the wait for a fork, which usually takes milliseconds.
const forkTimeout = 20 * time.Second

// forkedID is the ID that the host gives the first process of a box, and so a forked box's only one.
const forkedID = 1

// forkedBox is a box that was forked from the parent.
type forkedBox struct {
	guest
	server      *forkServer
	interpreter *process
	// status is the socket on which the box says that it is ready, and how its interpreter ended.
	status *os.File
	// program is what a launched box has been told to execute. The table's lock guards it.
	program string
	// first is a pidfd of the box's first process, whose end is the box's.
	first *os.File
	// tmp stays open because the box's paths lead elsewhere once its processes have ended.
	tmp *os.File
}

// serveFork makes a box and serves it until the host is gone. Nothing is read from the host before the box has been checked.
func (s *forkServer) serveFork(b *forkedBox, request wire.ForkRequest, host *os.File, cgroupFDs []int) {
	defer host.Close()
	b.processes = &processTable{byID: map[wire.ProcessID]*process{}, hasNeighbours: true}
	b.interpreter = &process{guest: &b.guest, table: b.processes, id: forkedID}
	defer b.close()
	err := s.fork(b, request, cgroupFDs)
	if err != nil {
		_, _ = io.WriteString(host, err.Error())
		return
	}
	if fdpass.Send(host, []byte(wire.Hello), fdOf(b.first)) == nil {
		b.serve(host)
	}
}

func (s *forkServer) fork(b *forkedBox, request wire.ForkRequest, cgroupFDs []int) error {
	checks, err := s.prepare()
	if err != nil {
		fdpass.Close(cgroupFDs)
		return err
	}
	p, fork := b.interpreter, forkcheck.Fork{Cgroup: request.Cgroup, Hierarchies: len(cgroupFDs)}
	if fork.Inodes, err = s.order(b, request.Spare, cgroupFDs); err != nil {
		return fmt.Errorf("ask the interpreter to fork: %w", err)
	}
	if fork.PID, err = b.awaitFork(); err != nil {
		return err
	}
	if p.pidfd, err = openPidfd(fork.PID); err != nil {
		return err
	}
	first, err := checks.Check(fork)
	if err == nil {
		err = errors.Join(s.files(fork.PID), confine.CheckProbe(fork.PID, s.setup.Confinement), confine.LimitFork(fork.PID, s.setup.Confinement, request.CPUs))
	}
	if err != nil {
		return fmt.Errorf("a fork was not confined: %w", err)
	}
	p.pid, p.state = fork.PID, waiting
	b.processes.byID[p.id], b.firstPID = p, first
	if err := b.open(first, s.setup.Root); err != nil {
		return err
	}
	// All of that went by process IDs, which are this box's for as long as its interpreter lives.
	if p.signalAlone(0) != nil {
		return errors.New("a fork ended before it got code")
	}
	return nil
}

func openPidfd(pid int) (*os.File, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, fmt.Errorf("take hold of a fork: %w", err)
	}
	return os.NewFile(uintptr(fd), "pidfd"), nil
}

// order makes the process's streams and sends them to the parent. It returns their inodes, and closes cgroupFDs.
func (s *forkServer) order(b *forkedBox, spare bool, cgroupFDs []int) (inodes []uint64, err error) {
	defer fdpass.Close(cgroupFDs)
	childFDs, err := b.interpreter.connect(true)
	if err != nil {
		return nil, err
	}
	if b.status = b.interpreter.control; s.launcher != nil {
		// A launched box reports on a socket of its own, which its program does not inherit.
		var end int
		if b.status, end, err = socketPair(unix.SOCK_STREAM); err == nil {
			childFDs = append(childFDs, uintptr(end))
		}
	}
	var streams []int
	for _, fd := range childFDs {
		var stat unix.Stat_t
		err = errors.Join(err, unix.Fstat(int(fd), &stat))
		streams, inodes = append(streams, int(fd)), append(inodes, stat.Ino)
	}
	defer fdpass.Close(streams)
	if err := errors.Join(err, fdpass.AskForSenders(b.status)); err != nil {
		return nil, err
	}
	text := "fork"
	if spare {
		text = "spare"
	}
	return inodes, fdpass.Send(s.orders, []byte(text), slices.Concat(streams, cgroupFDs)...)
}

// awaitFork returns the process that says it is ready. It is the kernel that names the sender.
func (b *forkedBox) awaitFork() (pid int, err error) {
	_ = b.status.SetReadDeadline(time.Now().Add(forkTimeout))
	defer b.status.SetReadDeadline(time.Time{}) //nolint:errcheck // it fails only for a closed file
	if b.server.launcher != nil {
		return b.server.launcher.AwaitFork(b.status)
	}
	p := b.interpreter
	message, err := fdpass.Receive(b.status, make([]byte, maxReplySize))
	fdpass.Close(message.FDs)
	if err == nil && message.Sender > 1 && string(message.Data) == "5\nready" {
		return message.Sender, nil
	}
	said := make([]byte, maxReplySize)
	_ = p.outputs[1].pipe.SetReadDeadline(time.Now().Add(time.Millisecond))
	if n, _ := p.outputs[1].pipe.Read(said); n > 0 {
		return 0, errors.New(strings.TrimSpace(string(said[:n])))
	}
	return 0, errors.New("the interpreter did not fork")
}

// open takes hold of the box's first process and its folders, while no code has run in it.
func (b *forkedBox) open(first int, root string) (err error) {
	if b.first, err = openPidfd(first); err != nil {
		return err
	}
	inside := fmt.Sprintf("/proc/%d/root", b.interpreter.pid)
	if b.tmp, err = os.Open(inside + "/tmp"); err != nil {
		return err
	}
	if b.files, err = openWorkspace(inside + root); err != nil {
		return err
	}
	held := func(folder *os.File) string { return fmt.Sprintf("/proc/self/fd/%d/.", fdOf(folder)) }
	// A fork's workDir serves only to measure its disk, and code could make the working folder a link to another's.
	b.receiving, b.workDir = b.files, held(b.files.root)
	b.surveyor = newSurveyor(wire.Setup{Root: held(b.files.root)})
	b.surveyor.tmp = held(b.tmp)
	return nil
}

// serve returns once the host is gone, and nothing uses the box's descriptors any more.
func (b *forkedBox) serve(host *os.File) {
	var err error
	if b.session, err = yamux.Server(host, wire.Multiplexing()); err != nil {
		return
	}
	defer b.session.Close()
	if b.stream, err = b.session.Accept(); err != nil {
		return
	}
	for _, stream := range b.interpreter.outputs {
		go stream.pump()
	}
	reported := make(chan struct{})
	go func() {
		defer close(reported)
		b.reportExit()
	}()
	_ = b.handleFrames(b.handleForked) // the host has been told
	_ = b.session.Close()
	_ = unix.PidfdSendSignal(fdOf(b.first), unix.SIGKILL, nil, 0)
	<-reported
	b.sending.Lock()
	defer b.sending.Unlock()
	b.stopClock(&wire.Exit{}) // it still runs if no exit was reported
}

// handleForked refuses all that would act on the parent's box.
func (b *forkedBox) handleForked(kind wire.Kind, payload []byte, rest io.Reader) error {
	switch kind {
	case wire.KindStart:
		if b.addressed == forkedID && b.server.launcher != nil {
			return withMessage(payload, b.launch)
		}
		if b.addressed == forkedID {
			return nil // it has started already
		}
	case wire.KindFile, wire.KindSentFile, wire.KindTreeEnd, wire.KindRemove, wire.KindCollectAfterExit, wire.KindProcess, wire.KindClock,
		wire.KindInput, wire.KindNoInput, wire.KindRun, wire.KindKill, wire.KindExpire, wire.KindSignal:
		return b.handle(kind, payload, rest)
	case wire.KindResize:
		return nil
	}
	return fmt.Errorf("a forked box does not take frame %d", kind)
}

// awaitInterpreter waits for the first process to say how the interpreter ended, which it does once no other process is left.
func (b *forkedBox) awaitInterpreter() (status unix.WaitStatus, usage unix.Rusage, err error) {
	var size int
	var microseconds int64
	_, err = fmt.Fscanf(bufio.NewReaderSize(b.status, 64), "%d\nexit\x00%d\x00%d\x00%d\x00", &size, &status, &microseconds, &usage.Maxrss)
	usage.Utime = unix.NsecToTimeval(microseconds * int64(time.Microsecond))
	return status, usage, err
}

func (b *forkedBox) reportExit() {
	p, await := b.interpreter, b.awaitInterpreter
	if b.server.launcher != nil {
		await = b.awaitProgram
	}
	status, usage, err := await()
	if err != nil {
		b.drainOutput()
		_ = b.session.Close() // the first process was killed, and that is how the host learns of a killed guest
		return
	}
	b.processes.mu.Lock()
	wasWaiting := p.state == waiting
	p.noteExit(status)
	b.processes.remove(p)
	p.childCPU, p.peakRSS = time.Duration(usage.Utime.Nano()+usage.Stime.Nano()), usage.Maxrss<<10
	exit := p.withUsage(p.exit, 0, 0)
	b.processes.mu.Unlock()
	if wasWaiting {
		p.reportLoss(true)
		return
	}
	b.drainOutput()
	b.reapedCPU = p.childCPU
	b.report(p.id, exit)
}

func (b *forkedBox) drainOutput() {
	for _, stream := range b.interpreter.outputs {
		stream.drain()
	}
}

// close takes a box in any state. A fork that never said it was ready ends when its control socket does.
func (b *forkedBox) close() {
	if held := cmp.Or(b.first, b.interpreter.pidfd); held != nil {
		_ = unix.PidfdSendSignal(fdOf(held), unix.SIGKILL, nil, 0)
	}
	if b.interpreter.stdin.closed != nil {
		b.interpreter.closePipes()
	}
	for _, file := range []*os.File{b.first, b.tmp, b.interpreter.pidfd, b.status, b.sentFiles} {
		_ = file.Close() // it may be nil
	}
	if b.files != nil {
		_ = b.files.root.Close()
	}
}
