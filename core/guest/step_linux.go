package guest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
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
	pid            int
	send           func([]byte)
	stdin, control *os.File
	stdout, stderr *output
	workDir        string
	container      *container
	reaped         chan struct{}

	mu     sync.Mutex
	ended  bool
	killed bool
	// bootCPU is what a worker used before it got the code.
	bootCPU time.Duration
}

func (g *guest) start(request wire.Start) error {
	if len(request.Command) == 0 {
		return errors.New("the step has no command")
	}
	program, err := lookPath(request.Command[0], request.Variables["PATH"])
	if err != nil {
		return err
	}
	s := &step{send: g.send, workDir: g.workDir, container: g.container, reaped: make(chan struct{})}
	childFDs, err := s.connect(request.Control)
	if err != nil {
		return fmt.Errorf("make pipes: %w", err)
	}
	attr := &syscall.ProcAttr{Dir: g.workDir, Files: childFDs, Sys: &syscall.SysProcAttr{Setpgid: true}}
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
		go s.listen()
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
	s.stdin = polled(in[1])
	s.stdout = &output{pipe: polled(out[0]), kind: wire.KindStdout, send: s.send}
	s.stderr = &output{pipe: polled(errs[0]), kind: wire.KindStderr, send: s.send}
	childFDs := []uintptr{uintptr(in[0]), uintptr(out[1]), uintptr(errs[1])}
	if control {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		s.control = polled(pair[0])
		childFDs = append(childFDs, uintptr(pair[1]))
	}
	return childFDs, nil
}

func polled(fd int) *os.File {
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

// feed copies input to the program. If that stops reading, the host's writes stall on this stream alone.
func (s *step) feed(input io.Reader) {
	_, _ = io.Copy(s.stdin, input)
	_ = s.stdin.Close()
}

// tell passes a message to the worker. One that died is reported by its exit.
func (s *step) tell(message []byte) {
	s.mu.Lock()
	s.bootCPU = processCPU(s.pid)
	s.mu.Unlock()
	framed := fmt.Appendf(nil, "%d\n%s", len(message), message)
	go func() { _, _ = s.control.Write(framed) }()
}

// listen passes on the worker's messages, each after the output that came before it.
func (s *step) listen() {
	messages := bufio.NewReaderSize(s.control, 256)
	for {
		var size int
		if _, err := fmt.Fscanf(messages, "%d\n", &size); err != nil || size < 0 || size > wire.MaxPayload {
			return
		}
		message := make([]byte, size)
		if _, err := io.ReadFull(messages, message); err != nil {
			return
		}
		s.stdout.drain()
		s.stderr.drain()
		s.send(wire.Append(nil, wire.KindControl, message))
	}
}

func (s *step) kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.killed = true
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
		exit.CPU += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		exit.PeakRSS = max(exit.PeakRSS, usage.Maxrss<<10)
		if pid != s.pid {
			continue
		}
		exit.Code = status.ExitStatus()
		if status.Signaled() {
			exit.Code, exit.Signal = 128+int(status.Signal()), status.Signal().String()
		}
		s.mu.Lock()
		s.ended, exit.Killed = true, s.killed && status.Signaled()
		exit.CPU = max(0, exit.CPU-s.bootCPU)
		s.signalAll(unix.SIGKILL)
		s.mu.Unlock()
	}
	close(s.reaped)
	exit.DiskFull = isFull(s.workDir)
	s.container.report(&exit)
	s.stdout.close()
	s.stderr.close()
	_ = s.stdin.Close()
	s.send(wire.AppendJSON(nil, wire.KindExit, exit))
}

func isFull(dir string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && (disk.Bavail == 0 || (disk.Files > 0 && disk.Ffree == 0))
}

// processCPU reads the CPU clock of a running process.
func processCPU(pid int) time.Duration {
	const schedulerClock = 2
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now); err != nil {
		return 0
	}
	return time.Duration(now.Nano())
}
