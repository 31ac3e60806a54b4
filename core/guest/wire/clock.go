package wire

import "time"

// Frames about a step with a limit on its CPU time.
const (
	// KindClock holds a Clock, which times all the box's programs from now until the next exit.
	KindClock Kind = iota + 160
	// KindTimeUp holds a TimeUp. The guest sends it once, before the exit, and the host then ends the step.
	KindTimeUp
)

// Clock has a step's time limits. Elapsed leaves out the time that it waits for one of its CPUs, or for sandbox.
type Clock struct {
	CPU, Elapsed time.Duration
	CPUs         int
	// WholeInput is true if the host has all of the step's input, so that a wait for it is sandbox's doing.
	WholeInput bool
}

// TimeUp says which limit of a [Clock] was passed.
type TimeUp struct {
	OfCPU bool
}
