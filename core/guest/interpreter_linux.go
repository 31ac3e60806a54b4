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
	"sandbox/core/internal/runclock"
	"sandbox/core/procfs"
)

// maxReplySize bounds an interpreter's message.
const maxReplySize = 1 << 10

// sendMessage passes a message to the interpreter. It returns false if that has ended.
func (p *process) sendMessage(message []byte, isCell bool) bool {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	if p.state != waiting {
		return false
	}
	p.state, p.stopRequested = running, false
	if isCell {
		p.state = inCell
	}
	if p.table.switchTo(p); p.stopped {
		p.stopped = false
		p.table.signal(p, unix.SIGCONT)
	}
	// Only an interpreter that has stopped reading fills the socket, and the host's deadline handles that case.
	_ = p.control.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = fmt.Fprintf(p.control, "%d\n%s", len(message), message)
	return true
}

func (p *process) interrupt() {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	if p.state == inCell {
		p.stopRequested = true
		_ = unix.Kill(-p.pid, unix.SIGINT)
	}
}

// readReplies forwards the interpreter's replies to the host.
func (p *process) readReplies() {
	messages := bufio.NewReaderSize(p.control, 64)
	for {
		message, err := readMessage(messages)
		if err != nil {
			return
		}
		if exit, expected := p.handleReply(); expected {
			exit.Answer = strings.Split(string(message), "\x00")
			for _, stream := range p.outputs {
				stream.drain()
			}
			p.guest.report(p.id, exit)
		}
	}
}

func readMessage(messages *bufio.Reader) ([]byte, error) {
	var size int
	if _, err := fmt.Fscanf(messages, "%d\n", &size); err != nil || size <= 0 || size > maxReplySize {
		return nil, io.ErrUnexpectedEOF
	}
	message := make([]byte, size)
	_, err := io.ReadFull(messages, message)
	return message, err
}

// handleReply ends a boot or a cell.
func (p *process) handleReply() (exit wire.Exit, expected bool) {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	if p.state != booting && p.state != inCell {
		return exit, false
	}
	if p.state == inCell {
		p.table.pause()
	}
	resident := procfs.Read(fmt.Sprintf("/proc/%d/statm", p.pid)).Number(1) * int64(os.Getpagesize())
	p.state = waiting
	return p.withUsage(wire.Exit{Killed: p.stopRequested}, runclock.ProcessCPU(p.pid), resident), true
}
