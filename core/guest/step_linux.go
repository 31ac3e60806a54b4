package guest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// step is a running program and all that it starts.
type step struct {
	guest          *guest
	pid            int
	stdin          stdin
	control        *os.File
	stdout, stderr *output
	reaped         chan struct{}

	mu    sync.Mutex
	state state
	// stopRequested is set once the host has asked for the end of the step or cell.
	stopRequested bool
	// childCPU is what reaped processes used, and countedCPU what earlier reports covered.
	childCPU, countedCPU time.Duration
	// idleTimer drives watchIdle for the time since the last cell.
	idleTimer *time.Timer
}

// state says what the host expects of a step.
type state int

const (
	running state = iota // its exit
	booting              // an interpreter's first message
	inCell               // an interpreter's next message
	waiting              // nothing
	ended
)

func (g *guest) start(request wire.Start) error {
	if len(request.Command) == 0 {
		return errors.New("the step has no command")
	}
	program, err := lookPath(request.Command[0], request.Variables["PATH"])
	if err != nil {
		return err
	}
	dir := cmp.Or(request.Dir, g.workDir)
	if err := unix.Access(dir+"/.", unix.X_OK); err != nil {
		g.step = nil
		g.report(wire.Exit{BadDir: err.Error()})
		return nil
	}
	s := &step{guest: g, reaped: make(chan struct{})}
	childFDs, err := s.connect(request.Control)
	if err != nil {
		return fmt.Errorf("make pipes: %w", err)
	}
	attr := &syscall.ProcAttr{Dir: dir, Files: childFDs, Sys: &syscall.SysProcAttr{Setpgid: true}}
	for name, value := range request.Variables {
		attr.Env = append(attr.Env, name+"="+value)
	}
	s.pid, err = g.spawner.Spawn(program, append([]string{program}, request.Command[1:]...), attr)
	for _, fd := range childFDs {
		_ = unix.Close(int(fd))
	}
	if err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	g.step = s
	go s.stdout.pump()
	go s.stderr.pump()
	if s.control != nil {
		go s.readReplies()
	}
	go s.wait()
	return nil
}

// connect makes the step's streams and gives the child's ends, which block as programs expect.
func (s *step) connect(control bool) ([]uintptr, error) {
	var in, out, errs [2]int
	err := errors.Join(unix.Pipe2(in[:], unix.O_CLOEXEC), unix.Pipe2(out[:], unix.O_CLOEXEC), unix.Pipe2(errs[:], unix.O_CLOEXEC))
	if err != nil {
		return nil, err
	}
	s.stdin.writer = nonblockingFile(in[1])
	s.stdout = &output{pipe: nonblockingFile(out[0]), kind: wire.KindStdout, send: s.guest.send}
	s.stderr = &output{pipe: nonblockingFile(errs[0]), kind: wire.KindStderr, send: s.guest.send}
	childFDs := []uintptr{uintptr(in[0]), uintptr(out[1]), uintptr(errs[1])}
	if control {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		s.control, s.state = nonblockingFile(pair[0]), booting
		if s.stdin.keptFD, err = unix.FcntlInt(uintptr(in[0]), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return nil, err
		}
		childFDs = append(childFDs, uintptr(pair[1]))
	}
	return childFDs, nil
}

func nonblockingFile(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // can't fail on a descriptor that was just made
	return os.NewFile(uintptr(fd), "pipe")
}

func lookPath(name, path string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if program := filepath.Join(dir, name); unix.Access(program, unix.X_OK) == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s is not on the box's PATH", name)
}

func (s *step) kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != ended {
		s.stopRequested = true
		s.signalAll(unix.SIGKILL)
	}
}

// signalAll reaches every process of the step: as the first process of a PID namespace, all the others in it.
func (s *step) signalAll(signal unix.Signal) {
	if os.Getpid() == 1 {
		_ = unix.Kill(-1, signal)
	} else {
		_ = unix.Kill(-s.pid, signal)
	}
}

// wait reaps until the step's own process has ended, ends what that left behind, and reports.
func (s *step) wait() {
	var exit wire.Exit
	var unexpected bool
	for {
		var status unix.WaitStatus
		var usage unix.Rusage
		pid, err := unix.Wait4(-1, &status, unix.WALL, &usage)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			break
		}
		s.mu.Lock()
		s.childCPU += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		exit.CPU, exit.PeakRSS = max(0, s.childCPU-s.countedCPU), max(exit.PeakRSS, usage.Maxrss<<10)
		if pid == s.pid {
			exit.Code = status.ExitStatus()
			if status.Signaled() {
				exit.Code, exit.Signal = 128+int(status.Signal()), status.Signal().String()
			}
			exit.Killed, unexpected = s.stopRequested && (status.Signaled() || s.state == inCell), s.state == waiting
			s.state = ended
			s.signalAll(unix.SIGKILL)
		}
		s.mu.Unlock()
	}
	close(s.reaped)
	if unexpected {
		// Hanging up tells the host that the box can't be used, before it sends code there.
		_ = s.guest.session.Close()
		return
	}
	s.stdout.close()
	s.stderr.close()
	s.guest.report(exit)
}
