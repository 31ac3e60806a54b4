package runner

import (
	"io"

	"sandbox/core"
	"sandbox/core/guest/wire"
)

// process is a program in a box, with all that it starts. It has its own streams and exit status. Kill and Interrupt
// take effect at once and may be called from any goroutine. Feed and Send are queued until the box's link is flushed.
type process interface {
	core.Process
	// Feed gives it its input, which may be nil. An interpreter gets a new one for each cell.
	Feed(stdin io.Reader) error
	// Send gives an interpreter a message of the plugin protocol.
	Send(fields []string, isCell bool)
	Interrupt()
	// Expire sends a signal ahead of a kill.
	Expire(signal string)
	Kill()
	// Wait passes on its output until it exits or, as an interpreter, answers.
	Wait(stdout, stderr io.Writer) (*wire.Exit, error)
	// Ended reports whether an interpreter is known to have ended between its calls.
	Ended() bool
}

// attached hands a process to the front end once its start has been sent, and before any of its output.
type attached struct {
	process
	attach func(core.Process)
}

func (a attached) Wait(stdout, stderr io.Writer) (*wire.Exit, error) {
	a.attach(a.process)
	return a.process.Wait(stdout, stderr)
}
