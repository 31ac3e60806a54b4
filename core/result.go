package core

import (
	"fmt"
	"slices"
	"strings"
)

// Status says how a run ended.
type Status string

// The statuses of a [Result].
const (
	StatusOK              Status = "ok"
	StatusError           Status = "error"
	StatusCompileError    Status = "compile_error"
	StatusTimeout         Status = "timeout"
	StatusOutOfMemory     Status = "out_of_memory"
	StatusDenied          Status = "denied"
	StatusPendingApproval Status = "pending_approval"
	StatusCancelled       Status = "cancelled"
)

// Exit codes that stand in where the program gave none.
const (
	ExitCompileError = 1
	ExitTimeout      = 124
	ExitFailure      = 125 // a bad request, or a failure of sandbox itself
	ExitDenied       = 126
	ExitCancelled    = 130
	ExitOutOfMemory  = 137
)

// Result is the answer to a request, the same JSON in every front end. Its lists are never nil.
type Result struct {
	Status   Status `json:"status"`
	ExitCode int    `json:"exit_code"`
	// Stdout and Stderr are valid UTF-8.
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated"`
	// CompileOutput has the compiler's errors and warnings. Stderr has the errors too, and the warnings unless the
	// request had a CPUTime.
	CompileOutput string `json:"compile_output,omitempty"`
	// FailedToBuild is true if the code did not get past its parser or its compiler, which may have met a limit.
	FailedToBuild bool `json:"-"`
	// Signal names the signal that ended the program, such as "SIGSEGV". ExitCode is then 128 plus its number.
	Signal string `json:"signal,omitempty"`
	// Message says why the run did not succeed and what to try, or what was left out of a result that did.
	Message  string    `json:"message,omitempty"`
	Findings []Finding `json:"findings"`
	Files    []File    `json:"files"`
	Outputs  []Output  `json:"outputs"`
	// Cases are in the request's order, unless the code was refused or did not compile. Status is StatusError if any failed.
	Cases []CaseResult `json:"cases,omitempty"`
	// Changes are what the run, or its session so far, did to its edit mounts. ChangesID names them, to show or apply.
	Changes   []Change `json:"changes,omitempty"`
	ChangesID string   `json:"changes_id,omitempty"`
	// OnlyUserApplies is true if the caller can't apply the changes, because they are outside the writable shares.
	OnlyUserApplies bool `json:"-"`
	// ApprovalID names the approval that a result with StatusPendingApproval waits for.
	ApprovalID string `json:"approval_id,omitempty"`
	// VariablesLost is true when a session's variables were lost, before this call or in it. Message says which.
	VariablesLost bool `json:"variables_lost,omitempty"`

	ID              string `json:"id"`
	Language        string `json:"language"`
	Backend         string `json:"backend"`
	DurationMS      int64  `json:"duration_ms"`
	CPUMS           int64  `json:"cpu_ms"`
	PeakMemoryBytes int64  `json:"peak_memory_bytes"`
}

// Assessment is what admission would say to a request. Its lists are never nil.
type Assessment struct {
	Verdict      Verdict       `json:"verdict"`
	Reasons      []string      `json:"reasons"`
	Warnings     []string      `json:"warnings"`
	Findings     []Finding     `json:"findings"`
	SyntaxErrors []SyntaxError `json:"syntax_errors"`
	Uninspected  []Uninspected `json:"uninspected,omitempty"`
	Language     string        `json:"language"`
	Mode         Mode          `json:"mode"`
	Scope
}

// Overview says what an engine can do right now.
type Overview struct {
	Mode         Mode                `json:"mode"`
	ModeSource   string              `json:"mode_source"`
	Backend      BackendStatus       `json:"backend"`
	Languages    []LanguageStatus    `json:"languages"`
	Limits       LimitsOverview      `json:"limits"`
	Environments []EnvironmentStatus `json:"environments"`
	Shares       []Share             `json:"shares,omitempty"`
	// RemoteSessions is true if sessions are kept on workers, where only a run can reach their files.
	RemoteSessions bool `json:"remote_sessions,omitempty"`
	// PluginProblems has a sentence for each plugin that can't be used.
	PluginProblems []string `json:"plugin_problems,omitempty"`
}

// BackendStatus names the backend in use and how it enforces each limit, or why there is none.
type BackendStatus struct {
	Name        string        `json:"name"`
	Problem     string        `json:"problem,omitempty"`
	Enforcement []Enforcement `json:"enforcement,omitempty"`
}

// Enforcement says how one limit or barrier is enforced.
type Enforcement struct {
	What string `json:"what"`
	How  string `json:"how"`
}

// LanguageStatus says whether a language can run here. It can if Problem is empty.
type LanguageStatus struct {
	Name       string   `json:"name"`
	Aliases    []string `json:"aliases,omitempty"`
	Extensions []string `json:"extensions,omitempty"`
	Version    string   `json:"version,omitempty"`
	Executable string   `json:"executable,omitempty"`
	Problem    string   `json:"problem,omitempty"`
}

// LimitsOverview is the configured limits as callers see them.
type LimitsOverview struct {
	TimeoutSeconds    float64 `json:"timeout_seconds"`
	MaxTimeoutSeconds float64 `json:"max_timeout_seconds"`
	MemoryBytes       Size    `json:"memory_bytes"`
	DiskBytes         Size    `json:"disk_bytes"`
	MaxMemoryBytes    Size    `json:"max_memory_bytes"`
	MaxDiskBytes      Size    `json:"max_disk_bytes"`
	OutputBytes       Size    `json:"output_bytes"`
	CodeBytes         Size    `json:"code_bytes"`
	InputBytes        Size    `json:"input_bytes"`
	CPUs              int     `json:"cpus"`
	Processes         int     `json:"processes"`
}

// NewResult is a result that has nothing in it yet.
func NewResult(id, language string) Result {
	return Result{ID: id, Language: language, Findings: []Finding{}, Files: []File{}, Outputs: []Output{}}
}

// ExitMessage is the whole message of a failed run about which nothing more is known.
func ExitMessage(code int) string { return fmt.Sprintf("The program exited with code %d.", code) }

// CancelledMessage starts the message of a cancelled run.
const CancelledMessage = "The run was cancelled."

func (r Result) cancelled() Result {
	r.Status, r.ExitCode, r.Message = StatusCancelled, ExitCancelled, CancelledMessage
	return r
}

func (r Result) refused(decision Decision, facts Facts) Result {
	r.Status, r.ExitCode, r.Message = StatusDenied, ExitDenied, sentences(decision.Reasons...)
	if decision.Unparsable {
		r.Status, r.ExitCode, r.Stderr = StatusCompileError, ExitCompileError, FormatSyntaxErrors(facts.SyntaxErrors)
		r.CompileOutput, r.FailedToBuild = r.Stderr, true
	}
	return r
}

// FormatSyntaxErrors gives a line for each error.
func FormatSyntaxErrors(errs []SyntaxError) string {
	var out strings.Builder
	for _, err := range errs {
		out.WriteString(err.String() + "\n")
	}
	return out.String()
}

func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), " ")
}
