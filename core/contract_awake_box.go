package core

import (
	"context"
	"io"
	"time"
)

// AwakeLimits bound awake sessions.
type AwakeLimits struct {
	// Max is how many an app may have with all of its end users, paused ones included.
	Max int
	// Memory bounds what they use together.
	Memory Size
	// MaxTimeout is the longest timeout, and Expiry how long a paused session is kept.
	MaxTimeout, Expiry time.Duration
}

// DefaultAwakeLimits apply where config sets none.
func DefaultAwakeLimits() AwakeLimits {
	return AwakeLimits{Max: 200, Memory: 4 * GiB, MaxTimeout: 24 * time.Hour, Expiry: DefaultSessionLimits().Expiry}
}

// UnreadOutputPause follows each piece of output that nobody reads, so that a flood of it can't take the host's CPU.
const UnreadOutputPause = 5 * time.Millisecond

// AwakeExecutor is an [Executor] that can give awake sessions their boxes.
type AwakeExecutor interface {
	// CheckAwake gives [ErrUnsuited] if the chosen backend can't.
	CheckAwake() error
	// OpenAwake takes a job that has no code, and whose Session is the awake session's id. With stored, the box gets the
	// files that were saved for that.
	OpenAwake(ctx context.Context, job Job, stored bool) (AwakeBox, error)
	// StoredAwake describes the sessions that were saved, by this process or an earlier one.
	StoredAwake() ([]AwakeInfo, error)
	// DeleteAwake deletes what was saved. The session's box must be closed.
	DeleteAwake(ctx context.Context, id SessionID) error
}

// AwakeBox is the box of an awake session. It runs what it is given, and is safe for concurrent use. Paths are absolute.
type AwakeBox interface {
	AwakeFiles
	// Interpreter makes a context, whose process starts with its first cell.
	Interpreter(language Language, dir string) (Interpreter, error)
	// Start runs a shell script.
	Start(ctx context.Context, shell Language, script string, command Command) (AwakeProcess, error)
	Freeze(ctx context.Context, frozen bool) error
	// Save stores the home folder, with the description. The note says what was left out.
	Save(info AwakeInfo) (note string, err error)
	// Used is the memory that its processes and files take now.
	Used(ctx context.Context) (Size, error)
	// Done is closed when the box has ended.
	Done() <-chan struct{}
	// Close does not wait for the box's processes to end.
	Close()
}

// Interpreter runs one cell at a time. Stop and Close may be called at any time.
type Interpreter interface {
	// Run gives the cell all of its Env, and takes back what the last cell had beyond that.
	Run(ctx context.Context, cell Cell) (CellResult, error)
	// Stop ends the process. The next cell starts another.
	Stop()
	Close()
}

// AwakeProcess is a program in an [AwakeBox].
type AwakeProcess interface {
	PID() int
	// Wait passes on the output until the program has ended. It must be called once.
	Wait(stdout, stderr io.Writer) (CommandExit, error)
	SendInput(ctx context.Context, data []byte) error
	CloseInput(ctx context.Context) error
	Signal(ctx context.Context, name string) error
	Resize(ctx context.Context, size WindowSize) error
}
