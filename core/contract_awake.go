package core

import (
	"context"
	"io"
	"io/fs"
	"time"
)

// In an awake session, code runs as AwakeUser, whose home and working folder is AwakeHome.
const (
	AwakeUser = "user"
	AwakeHome = "/home/user"
)

// defaultCellLanguage is that of a cell or a context that names none.
const defaultCellLanguage = "python"

// ErrPaused is the [ErrConflict] of a call that needs an awake session to be running.
var ErrPaused = Errorf(ErrConflict, "the session is paused: resume it first")

// AwakeService is implemented by a [Service] that has awake sessions. The processes of such a session run side by side,
// and go on between calls, until its timeout. It checks no rights: front ends call it through package runs.
type AwakeService interface {
	// CheckAwake gives [ErrUnsuited], with the cause and the fix, if this service can't keep sessions awake.
	CheckAwake() error
	CreateAwake(ctx context.Context, spec AwakeSpec) (AwakeSession, error)
	// FindAwake gives [ErrNotFound] for a session that has ended.
	FindAwake(id string) (AwakeSession, error)
	// ListAwake gives everyone's, the newest first.
	ListAwake() []AwakeSession
}

// AwakeSpec asks for an awake session.
type AwakeSpec struct {
	// Environment is empty for the default one.
	Environment string
	// Timeout is how long the session stays awake. It is then killed, or with AutoPause paused.
	Timeout   time.Duration
	AutoPause bool
	// Env are variables for all cells and commands. Metadata is only kept.
	Env, Metadata map[string]string
	// Offline leaves out all that the environment grants.
	Offline bool
	// Package runs sets the rest, and ends the session when the token is revoked. Key tells tokens apart that have no time.
	Owner Caller
	Token Token
	Key   string
}

// AwakeInfo describes an awake session. Its maps must not be changed. It is stored under its fields' names.
type AwakeInfo struct {
	AwakeSpec
	// ID has only lower-case letters and digits.
	ID string
	// Secret opens this session and nothing else. It stays the same across pauses and restarts.
	Secret    string
	Resources Resources
	// EnvironmentName is the one that it got, which is empty only if config has no default.
	EnvironmentName string
	// Network is true if anything is granted.
	Network bool
	Paused  bool
	// Started is when it was made. Ends is when its timeout comes, or when it was paused.
	Started, Ends time.Time
}

// AwakeSession is one awake session. It is safe for concurrent use. Once it has ended, its methods give [ErrNotFound],
// and so do the calls that were in progress. While it is paused, all but the first five give [ErrPaused].
//
// What the policy or a person refuses is an [ErrForbidden] whose text has the reasons. So is a call whose approval is
// still pending when its Ask stops waiting: the same call works once that has been approved.
type AwakeSession interface {
	Info() AwakeInfo
	// SetTimeout counts from now. It gives [ErrPaused] for a paused session.
	SetTimeout(timeout time.Duration) error
	// Pause freezes the processes and stores the home folder. It gives [ErrPaused] for a paused session.
	Pause(ctx context.Context) error
	// Resume reports whether the session was paused. For one that was not, it only ever lengthens the timeout.
	// After a restart of the server, the session has its files but no processes, and only its default contexts.
	Resume(ctx context.Context, timeout time.Duration) (wasPaused bool, err error)
	Kill(ctx context.Context) error

	AwakeCells
	AwakeCommands
	AwakeFiles
}

// Admission is what a front end adds to a cell or a command.
type Admission struct {
	// Ask is as in [Call].
	Ask Asker
	// ID and Ticket are set by package runs. Started is called once the code has been admitted and has its process.
	ID      string
	Ticket  Ticket
	Started func()
}

// AwakeCells runs code in contexts. A context is an interpreter with variables and a folder of its own. Each language
// has a default one, which is made on first use.
type AwakeCells interface {
	// CreateContext takes an empty language as Python, and an empty folder as the home.
	CreateContext(ctx context.Context, language, dir string) (CellContext, error)
	Contexts() ([]CellContext, error)
	// RestartContext drops the context's variables, and ends its running cell.
	RestartContext(ctx context.Context, id string) error
	RemoveContext(ctx context.Context, id string) error
	// RunCell waits for the context's earlier cells. When ctx ends, the cell is interrupted and the context is kept.
	RunCell(ctx context.Context, cell Cell) (CellResult, error)
}

// CellContext describes a context.
type CellContext struct{ ID, Language, Dir string }

// Cell is code for a context.
type Cell struct {
	Admission
	Code string
	// Context is an id. Without it, the cell goes to the default context of Language, which is Python if it is empty.
	Context, Language string
	// Env are variables for this cell alone.
	Env map[string]string
	// Stdout and Stderr, if set, get the output as it comes, in pieces that may split a character. One is written at a
	// time, and neither before Started or after RunCell has returned. A write that fails interrupts the cell.
	Stdout, Stderr io.Writer
}

// MIMETable is the type of an [Output] that has a table's data: a JSON object with a list of values for each column.
const MIMETable = "application/vnd.sandbox.table+json"

// CellResult is how a cell ended.
type CellResult struct {
	// Count is the cell's number in its context, from 1. It is zero for code that did not get past its parser.
	Count int
	// Outputs are in the order in which they were shown. Neighbours with the same Bundle are forms of one value.
	Outputs []Output
	// Error is nil if the cell succeeded. Its traceback is not in Stderr too.
	Error *CellError
}

// CellError is an exception, a syntax error, or the end of the interpreter.
type CellError struct {
	Name      string `json:"name"`
	Value     string `json:"value"`
	Traceback string `json:"traceback"`
}

// AwakeCommands runs programs. A command is named by its process id in the box, and an id that no running command has
// gives [ErrNotFound].
type AwakeCommands interface {
	// StartCommand returns once the program has started. It outlives ctx and the watcher.
	StartCommand(ctx context.Context, command Command) (CommandWatcher, error)
	Commands() ([]CommandInfo, error)
	// WatchCommand gives the output from now on.
	WatchCommand(pid int) (CommandWatcher, error)
	// SendInput gives [ErrConflict] for a command that has neither Stdin nor a terminal, or whose input was closed.
	SendInput(ctx context.Context, pid int, data []byte) error
	CloseInput(ctx context.Context, pid int) error
	// Signal takes a name such as "SIGKILL", and reaches the command's process group.
	Signal(ctx context.Context, pid int, name string) error
	Resize(ctx context.Context, pid int, size WindowSize) error
}

// Command is a program to start. In `bash [-l] -c SCRIPT`, the script is what is inspected, approved and recorded.
type Command struct {
	Admission
	// Args start with the program.
	Args []string
	Env  map[string]string
	// Dir is the home if it is empty.
	Dir string
	// Tag is only kept.
	Tag string
	// Timeout, if set, kills the command.
	Timeout time.Duration
	// Stdin keeps the input open for SendInput, as a Terminal does. The policy decides on both.
	Stdin    bool
	Terminal *WindowSize
}

// CommandInfo describes a running command.
type CommandInfo struct {
	Command
	PID int
}

// CommandWatcher follows a command. One that is not read holds the command up, so close it when its reader has gone.
type CommandWatcher interface {
	Info() CommandInfo
	// Next waits for an event. The last one has an Exit.
	Next(ctx context.Context) (CommandEvent, error)
	Close()
}

// CommandEvent has one of its fields set. All that a terminal shows is Stdout.
type CommandEvent struct {
	Stdout, Stderr []byte
	Exit           *CommandExit
}

// CommandExit says how a command ended.
type CommandExit struct {
	// Code is 128 plus the signal's number if a signal ended it. Signal then describes that, as in "killed".
	Code     int
	Signal   string
	TimedOut bool
}

// AwakeFiles uses the box's files, with the rights of its code. A relative path, or one that starts with "~/", starts
// at the home. Beside its kind, an error from the box matches [fs.ErrNotExist], [fs.ErrExist], [fs.ErrPermission] or
// [syscall.ENOSPC] where one of them is the cause.
type AwakeFiles interface {
	// ReadFile opens a regular file. The content has the Size that the file had then.
	ReadFile(ctx context.Context, path string) (FileInfo, io.ReadCloser, error)
	// WriteFile makes the folders that lead to the file, and changes the file only once it has all of the content.
	// Source code is inspected as an upload to a session is.
	WriteFile(ctx context.Context, path string, content io.Reader) (FileInfo, error)
	Stat(ctx context.Context, path string) (FileInfo, error)
	// List goes depth levels down, and at least one. Each folder comes before what is in it.
	List(ctx context.Context, path string, depth int) ([]FileInfo, error)
	// MakeDir makes the parents too. It gives [fs.ErrExist] for a folder that is there already.
	MakeDir(ctx context.Context, path string) (FileInfo, error)
	Move(ctx context.Context, from, to string) (FileInfo, error)
	// Remove deletes all beneath the path too. A path that is not there is no error.
	Remove(ctx context.Context, path string) error
	// Watch returns once the folder is being watched. The watcher outlives ctx, and ends with the box.
	Watch(ctx context.Context, path string, recursive bool) (FileWatcher, error)
}

// FileInfo describes an entry in a box.
type FileInfo struct {
	// Path is absolute.
	Path string
	// Mode is that of a symbolic link's target, if that exists. Target is set for every link.
	Mode    fs.FileMode
	Target  string
	Size    Size
	ModTime time.Time
	// Owner and Group are AwakeUser, or "root" for all that is not the user's.
	Owner, Group string
}

// FileWatcher reports changes in a folder. It keeps a bounded number of them, and fails if more are left unread.
type FileWatcher interface {
	// Next gives the events that have come. If there are none, it waits for one or for the end of ctx.
	Next(ctx context.Context) ([]FileEvent, error)
	Close()
}

// FileEvent is one change.
type FileEvent struct {
	// Path is relative to the watched folder.
	Path string
	// Kind is "create", "write", "remove", "rename" or "chmod". A rename has the old path, and a "create" the new one.
	Kind string
}
