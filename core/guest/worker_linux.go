package guest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
	"sandbox/core/procfs"
)

// maxAnswer bounds a worker's message.
const maxAnswer = 1 << 10

// tell passes a message to the worker.
func (s *step) tell(message []byte, isCell bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != waiting {
		return // it has just ended, and the guest is hanging up
	}
	s.state, s.cutShort = running, false
	if isCell {
		s.state = inCell
		s.signalAll(unix.SIGCONT)
	}
	// Only a worker that has stopped reading fills the socket, and the host's deadline sees to that one.
	_ = s.control.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = fmt.Fprintf(s.control, "%d\n%s", len(message), message)
}

func (s *step) interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == inCell {
		s.cutShort = true
		_ = unix.Kill(-s.pid, unix.SIGINT)
	}
}

// listen passes on the worker's answers.
func (s *step) listen() {
	messages := bufio.NewReaderSize(s.control, 64)
	for {
		var size int
		if _, err := fmt.Fscanf(messages, "%d\n", &size); err != nil || size <= 0 || size > maxAnswer {
			return
		}
		message := make([]byte, size)
		if _, err := io.ReadFull(messages, message); err != nil {
			return
		}
		if exit, expected := s.answered(); expected {
			exit.Answer = strings.Split(string(message), "\x00")
			s.stdout.drain()
			s.stderr.drain()
			s.guest.report(exit)
		}
	}
}

// answered stops all that a cell left running, so that a session uses no CPU between calls.
func (s *step) answered() (exit wire.Exit, expected bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != booting && s.state != inCell {
		return exit, false
	}
	if s.state == inCell {
		s.signalAll(unix.SIGSTOP)
		s.guardRest()
	}
	used := s.childCPU + processCPU(s.pid)
	resident := procfs.Read(fmt.Sprintf("/proc/%d/statm", s.pid)).Number(1) * int64(os.Getpagesize())
	exit = wire.Exit{Killed: s.cutShort, CPU: max(0, used-s.countedCPU), PeakRSS: resident}
	s.state, s.countedCPU = waiting, used
	return exit, true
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
