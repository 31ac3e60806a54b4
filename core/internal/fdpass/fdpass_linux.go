package fdpass

import (
	"cmp"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// maxFDs is the most that one message carries.
const maxFDs = 8

// Message is what one read gave.
type Message struct {
	Data []byte
	// FDs are the receiver's to close.
	FDs []int
	// Sender is the ID of the process that wrote it, after [AskForSenders].
	Sender int
}

// Send writes a short message. The descriptors stay open.
func Send(socket *os.File, data []byte, fds ...int) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	waitErr := raw.Write(func(fd uintptr) bool {
		err = unix.Sendmsg(int(fd), data, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
		return !errors.Is(err, unix.EAGAIN)
	})
	return cmp.Or(waitErr, err)
}

// AskForSenders has the kernel say who wrote each later message.
func AskForSenders(socket *os.File) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PASSCRED, 1) })
	return cmp.Or(controlErr, err)
}

// Receive reads one message into buffer. It returns [io.EOF] once the other end is closed.
func Receive(socket *os.File, buffer []byte) (message Message, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return message, err
	}
	var size, controlSize int
	control := make([]byte, unix.CmsgSpace(4*maxFDs)+unix.CmsgSpace(unix.SizeofUcred))
	waitErr := raw.Read(func(fd uintptr) bool {
		size, controlSize, _, _, err = unix.Recvmsg(int(fd), buffer, control, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err := cmp.Or(waitErr, err); err != nil {
		return message, err
	}
	if size == 0 {
		return message, io.EOF
	}
	message.Data = buffer[:size]
	parts, err := unix.ParseSocketControlMessage(control[:controlSize])
	for _, part := range parts {
		if fds, err := unix.ParseUnixRights(&part); err == nil {
			message.FDs = append(message.FDs, fds...)
		} else if sender, err := unix.ParseUnixCredentials(&part); err == nil {
			message.Sender = int(sender.Pid)
		}
	}
	return message, err
}

// Close closes descriptors.
func Close(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
