package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// stdin is a process's input. An interpreter gets a new input for each cell.
type stdin struct {
	mu sync.Mutex
	// closed is closed once the process has ended.
	closed chan struct{}
	writer *os.File
	// keptFD is the guest's own copy of an interpreter's end, through which the pipe is opened again.
	keptFD int
	used   bool
}

// feed copies input, which may be nil, to the program. If that stops reading, the host's writes stall on this stream alone.
func (s *stdin) feed(input io.ReadCloser) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closed:
		if input != nil {
			go discard(input)
		}
		return nil
	default:
	}
	if s.used {
		if err := s.reopen(); err != nil {
			return fmt.Errorf("open stdin again: %w", err)
		}
	}
	s.used = true
	writer := s.writer
	if input == nil {
		return writer.Close()
	}
	go func() {
		_, err := io.Copy(writer, input)
		_ = writer.Close()
		if err != nil && !errors.Is(err, os.ErrClosed) {
			<-s.closed
		}
		discard(input)
	}()
	return nil
}

// isStarved reports whether the pipe is empty, though the input has not ended.
func (s *stdin) isStarved() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	size, isOpen := unread(s.writer)
	return isOpen && size == 0
}

// discard drops unread input, whose buffer would otherwise stay for the session's life.
func discard(input io.ReadCloser) {
	_, _ = io.Copy(io.Discard, input)
	_ = input.Close()
}

func (s *stdin) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.closed)
	_ = s.writer.Close()
	if s.keptFD != 0 {
		_ = unix.Close(s.keptFD)
	}
}

// reopen drops what the last cell left unread. A pipe is at its end only while it has no writer, so a new one revives it.
func (s *stdin) reopen() error {
	_ = s.writer.Close()
	path := fmt.Sprint("/proc/self/fd/", s.keptFD)
	reader, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(reader)
	if unread, _ := unix.IoctlGetInt(reader, unix.TIOCINQ); unread > 0 {
		_, _ = unix.Read(reader, make([]byte, unread))
	}
	s.writer, err = os.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK, 0)
	return err
}
