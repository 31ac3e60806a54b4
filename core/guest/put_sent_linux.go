package guest

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"sandbox/core/internal/fdpass"
)

// putSent copies the next file that the host has handed over.
func (g *guest) putSent(name []byte) error {
	if g.sentFiles == nil {
		return errors.New("this box receives no files")
	}
	message, err := fdpass.Receive(g.sentFiles, make([]byte, 1))
	defer fdpass.Close(message.FDs)
	if err != nil || len(message.FDs) != 1 {
		return errors.Join(errors.New("a file did not arrive"), err)
	}
	return g.files.putWhole(string(name), sentFile(message.FDs[0]))
}

// sentFile is content that the kernel copies. Other boxes have the same open file, so its position is never used.
type sentFile int

// Read is never called, because [workspace.writeFile] knows this type.
func (sentFile) Read([]byte) (int, error) { return 0, io.ErrNoProgress }

func (s sentFile) copyTo(file *os.File) error {
	for offset := int64(0); ; {
		n, err := unix.Sendfile(fdOf(file), int(s), &offset, 1<<30)
		if !errors.Is(err, unix.EINTR) && n <= 0 {
			return err
		}
	}
}
