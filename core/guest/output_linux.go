package guest

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// pipeCapacity is the kernel's default, and so the most that one read gives.
const pipeCapacity = 64 << 10

// output forwards one of a process's pipes to the host.
type output struct {
	pipe    *os.File
	process wire.ProcessID
	kind    wire.Kind
	send    func([]byte)
	// backlog is how much may be waiting beyond what the kernel reports.
	backlog int

	// mu spans a read and its send, so that drain can't overtake pump.
	mu         sync.Mutex
	buf, frame []byte
}

// pump forwards output as it comes, until the pipe ends.
func (o *output) pump() {
	raw, err := o.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(fd uintptr) (done bool) {
		for {
			if n, err := o.forward(fd); n <= 0 {
				return !errors.Is(err, unix.EAGAIN)
			}
		}
	})
}

// drain returns once all that was written so far has been sent.
func (o *output) drain() {
	raw, err := o.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		// Counting keeps a writer that never stops from holding the drain.
		waiting, _ := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		waiting += o.backlog
		for {
			n, _ := o.forward(fd)
			if waiting -= n; n <= 0 || waiting <= 0 {
				return
			}
		}
	})
}

func (o *output) forward(fd uintptr) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.buf == nil {
		o.buf = make([]byte, pipeCapacity)
	}
	n, err := unix.Read(int(fd), o.buf)
	if n > 0 {
		o.frame = wire.Append(wire.AppendID(o.frame[:0], wire.KindProcess, o.process), o.kind, o.buf[:n])
		o.send(o.frame)
	}
	return n, err
}
