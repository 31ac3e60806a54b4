package core

// WindowSize is the size of a terminal, in characters.
type WindowSize struct {
	Rows, Columns uint16
}

// Process is a program that has started in a box. Its methods may be called from any goroutine, and do nothing once the
// program has ended.
type Process interface {
	// Signal sends the program's process group the signal that has a name such as "SIGTERM".
	Signal(name string)
	// Resize changes the size of the program's terminal, if it has one.
	Resize(size WindowSize)
}
