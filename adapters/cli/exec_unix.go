//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// signalNames has the signals that a command is sent.
var signalNames = map[os.Signal]string{
	unix.SIGHUP: "SIGHUP", unix.SIGINT: "SIGINT", unix.SIGQUIT: "SIGQUIT", unix.SIGTERM: "SIGTERM",
	unix.SIGUSR1: "SIGUSR1", unix.SIGUSR2: "SIGUSR2", unix.SIGWINCH: "SIGWINCH",
}

// ownsTerminal reports whether all three streams are a terminal that has this process in its foreground.
func ownsTerminal() bool {
	for _, fd := range []int{unix.Stdin, unix.Stdout, unix.Stderr} {
		if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil || group != unix.Getpgrp() {
			return false
		}
	}
	return true
}
