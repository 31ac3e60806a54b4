package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/confine"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/launcher"
)

// startLauncher starts the parent of boxes that execute a program.
func (s *forkServer) startLauncher(files []uintptr) (pid int, err error) {
	first, err := s.plan(launcher.Descriptors)
	if err != nil {
		return 0, err
	}
	err = s.Spawner.(confine.Thread).OnThread(func() (err error) {
		s.launcher, pid, err = launcher.Start(files, confine.CloneCall(), first, interpreterCalls())
		return err
	})
	return pid, err
}

// launch is [guest.start] for a launched box, whose one process has been waiting for this.
func (b *forkedBox) launch(request wire.Start) error {
	p := b.interpreter
	if b.program != "" || len(request.Command) == 0 || request.Terminal != nil {
		return errors.New("a launched box runs one program, without a terminal")
	}
	// The path may name folders of the box's own disk, which the guest does not have.
	program, err := lookPath(fmt.Sprintf("/proc/%d/root/", p.pid), request.Command[0], request.Variables["PATH"])
	if err != nil {
		return err
	}
	b.processes.mu.Lock()
	if b.program = program; p.state == waiting {
		p.state = running
		if request.Control {
			p.state = booting
			go p.readReplies()
		}
	}
	b.processes.mu.Unlock()
	dir := cmp.Or(request.Dir, filepath.Join(b.server.setup.Root, wire.WorkDir))
	if err := b.server.launcher.Execute(b.status, dir, append([]string{program}, request.Command[1:]...), environ(request.Variables), request.Control); err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	return nil
}

// awaitProgram is [forkedBox.awaitInterpreter] for a launched box.
func (b *forkedBox) awaitProgram() (unix.WaitStatus, unix.Rusage, error) {
	status, usage, err := launcher.AwaitExit(b.status)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		b.processes.mu.Lock()
		failure := fmt.Sprintf("start %s: %v", b.program, errno)
		b.processes.mu.Unlock()
		b.send(wire.Append(nil, wire.KindFailure, []byte(failure)))
		// The host may still be writing, and reads only after that.
		<-b.session.CloseChan()
		return 0, usage, io.EOF
	}
	return status, usage, err
}
