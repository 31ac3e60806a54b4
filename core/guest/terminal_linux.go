package guest

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// terminalBacklog is more than the kernel buffers for a terminal, of which it reports only the first 4 KiB.
const terminalBacklog = 1 << 20

// connectTerminal makes a pseudo-terminal of the box's own for all three streams, and gives the child's ends.
func (p *process) connectTerminal(size wire.WindowSize) ([]uintptr, error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return nil, fmt.Errorf("open a terminal: %w", err)
	}
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return nil, fmt.Errorf("unlock the terminal: %w", err)
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		return nil, fmt.Errorf("open the terminal's other end: %w", errno)
	}
	// The guest keeps this end open, or the output would end whenever the program has closed its streams.
	p.terminal = int(peer)
	modes, err := unix.IoctlGetTermios(p.terminal, unix.TCGETS)
	if err != nil {
		return nil, fmt.Errorf("read the terminal's modes: %w", err)
	}
	modes.Iflag |= unix.IUTF8
	err = errors.Join(unix.IoctlSetTermios(p.terminal, unix.TCSETS, modes), setWindowSize(p.terminal, size))
	duplicate := func(fd int) int {
		copied, problem := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		err = errors.Join(err, problem)
		return copied
	}
	writer, childFDs := duplicate(master), []uintptr{uintptr(duplicate(p.terminal)), uintptr(duplicate(p.terminal)), uintptr(duplicate(p.terminal))}
	if err != nil {
		return nil, fmt.Errorf("set the terminal up: %w", err)
	}
	p.stdin.writer, p.stdin.closed = nonblockingFile(writer), make(chan struct{})
	p.outputs = []*output{{pipe: nonblockingFile(master), backlog: terminalBacklog, process: p.id, kind: wire.KindStdout, send: p.guest.send}}
	return childFDs, nil
}

func setWindowSize(terminal int, size wire.WindowSize) error {
	return unix.IoctlSetWinsize(terminal, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
}

func (p *process) resize(size wire.WindowSize) error {
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	if p.state == running && p.terminal != 0 {
		_ = setWindowSize(p.terminal, size) // the program may have hung its terminal up
	}
	return nil
}
