package core

import (
	"context"
	"io"
	"time"
)

// Executor runs jobs that were admitted and recorded. It is safe for concurrent use.
type Executor interface {
	Sessions
	// Execute returns once no process of the job is left. An error means that the job could not be seen through.
	Execute(ctx context.Context, job Job) (Outcome, error)
	// Expect says that a job is likely to follow, so that its box can start and its plan be made while admission goes on.
	// None of its code may enter a box yet.
	Expect(ctx context.Context, job *Job)
	// Survey says which backend would run jobs, and which of the languages it can run.
	Survey(ctx context.Context, languages []Language, resources Resources, environment Environment) (BackendStatus, []LanguageStatus)
}

// Shape is all that must be known to start a job's box. None of it is code.
type Shape struct {
	Language    Language
	SourceName  string
	Resources   Resources
	Environment Environment
	Modules     []Blob
	// Packages are the environment's and the request's, in order and validated.
	Packages []string
	Mounts   []HostMount
	Hidden   Hidden
	// Variables are the request's, and Workdir is the absolute folder of the box where the code starts, or empty.
	Variables map[string]string
	Workdir   string
	// Project is what a shell that starts in an edit mount gets besides.
	Project ProjectTools
	// Companions are the other installed languages. A session's box, and a shell's, has their toolchains too where it can.
	Companions []Language
	// Revision is that of the settings.
	Revision string
	// Build is set only by an executor, for the box in which it compiles a job.
	Build *Build
}

// Job is an admitted call.
type Job struct {
	ID string
	Shape
	Code  []byte
	Args  []string
	Files []Blob
	// CompilerOptions are the request's.
	CompilerOptions []string
	// Inputs, if set, streams what goes into the working folder besides Files.
	Inputs Tree
	// Sink, if set, takes all that the run made or changed, of any size. The outcome's Files then has only the small ones.
	Sink FileSink
	// Changes is set if the job has edit mounts.
	Changes ChangeTracker
	// Planned, if Expect set it, waits for the plan that was made for the given cell.
	Planned     func() (plan Plan, cell int, err error)
	Timeout     time.Duration
	BuildLimits BuildLimits
	// CPUTime, if set, bounds the CPU time of all the job's processes. Timeout then leaves out their waits for a CPU.
	CPUTime time.Duration
	// CompileOutput, if set, takes what the compiler prints, in place of Stderr.
	CompileOutput io.Writer
	// Stdin is nil when there is no input.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal and Attach are the call's.
	Terminal *WindowSize
	Attach   func(Process)
	// Installing is the call's.
	Installing func(packages []string) (done func())
	// Restart says that the output so far was of an attempt that was lost, and that the job starts again.
	Restart   func()
	KeepFiles bool
	LastValue bool
	Patience  time.Duration
	Preparing func(status string)
	Caller    Caller
	// Session is a name of the caller's, or empty.
	Session string
	// SessionBox is to be stored with the session.
	SessionBox SessionBox
	Witness    Witness
}

// Outcome is how a job ended.
type Outcome struct {
	Status   Status
	ExitCode int
	// InBuild is true if the job ended before its program could start.
	InBuild bool
	// Signal describes the signal that ended the program, if one did.
	Signal string
	Files  []Blob
	// Saved lists the regular files that the job's sink took.
	Saved []SavedFile `json:",omitempty"`
	// Displays are the files of the box's outputs folder, which the plugin protocol describes.
	Displays      []Blob
	VariablesLost bool
	// Listing is set for a program that failed. Strays are files that look like results, and were left outside the working folder.
	Listing *Listing `json:",omitempty"`
	Strays  []string `json:",omitempty"`
	// Notes are sentences for the caller, such as which files were left out.
	Notes    []string
	Backend  string
	Duration time.Duration
	CPU      time.Duration
	Usage
}

// Listing names files in a working folder, apart from the source, with those nearest the top first. The code chose the names.
type Listing struct {
	Files []string
	// Partial is true if the folder has more.
	Partial bool
}
