package cli

import "os"

// signalNames has the signals that a command is sent.
var signalNames = map[os.Signal]string{os.Interrupt: "SIGINT"}

// ownsTerminal is false, because a command gets only pipes on Windows.
func ownsTerminal() bool { return false }
