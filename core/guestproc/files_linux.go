package guestproc

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/link"
	"sandbox/core/internal/fdpass"
)

// ConnectFiles lets the host hand open files to the guest.
func (l *Launch) ConnectFiles() error {
	files, guestEnd, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	l.box.files, l.Setup.FilesFD = files, l.Pass(guestEnd)
	return nil
}

// ReceivesFiles reports whether the box can be sent a file.
func (b *Box) ReceivesFiles() bool { return b.files != nil }

// SendFile hands the guest a file, which it takes when a frame says where to put a copy. It does not wait for that.
func (b *Box) SendFile(file *os.File) error {
	err := fdpass.Send(b.files, []byte{0}, int(file.Fd()))
	if errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
		return fmt.Errorf("%w, because it was killed or crashed", link.ErrLost)
	}
	return err
}
