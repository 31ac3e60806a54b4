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

// maxReplySize bounds an interpreter's message.
const maxReplySize = 1 << 10

// sendMessage passes a message to the interpreter.
func (s *step) sendMessage(message []byte, isCell bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != waiting {
		return // it has just ended, and the guest is hanging up
	}
	s.state, s.stopRequested = running, false
	if isCell {
		s.state = inCell
		s.signalAll(unix.SIGCONT)
	}
	// Only an interpreter that has stopped reading fills the socket, and the host's deadline handles that case.
	_ = s.control.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = fmt.Fprintf(s.control, "%d\n%s", len(message), message)
}

func (s *step) interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == inCell {
		s.stopRequested = true
		_ = unix.Kill(-s.pid, unix.SIGINT)
	}
}

// readReplies forwards the interpreter's replies to the host.
func (s *step) readReplies() {
	messages := bufio.NewReaderSize(s.control, 64)
	for {
		var size int
		if _, err := fmt.Fscanf(messages, "%d\n", &size); err != nil || size <= 0 || size > maxReplySize {
			return
		}
		message := make([]byte, size)
		if _, err := io.ReadFull(messages, message); err != nil {
			return
		}
		if exit, expected := s.handleReply(); expected {
			exit.Answer = strings.Split(string(message), "\x00")
			s.stdout.drain()
			s.stderr.drain()
			s.guest.report(exit)
		}
	}
}

// handleReply stops all that a cell left running, so that a session uses no CPU between calls.
func (s *step) handleReply() (exit wire.Exit, expected bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != booting && s.state != inCell {
		return exit, false
	}
	if s.state == inCell {
		s.signalAll(unix.SIGSTOP)
		s.watchIdle()
	}
	used := s.childCPU + processCPU(s.pid)
	resident := procfs.Read(fmt.Sprintf("/proc/%d/statm", s.pid)).Number(1) * int64(os.Getpagesize())
	exit = wire.Exit{Killed: s.stopRequested, CPU: max(0, used-s.countedCPU), PeakRSS: resident}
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
