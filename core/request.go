package core

import (
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"
)

// Request is what a caller wants run. It is the JSON that remote front ends accept.
type Request struct {
	Language string   `json:"language"`
	Code     string   `json:"code"`
	Stdin    string   `json:"stdin,omitempty"`
	Args     []string `json:"args,omitempty"`
	// Timeout is in seconds. Zero means the configured default.
	Timeout float64 `json:"timeout,omitempty"`
	Files   []File  `json:"files,omitempty"`
	// Packages are installed from the language's registry, on top of the environment's.
	Packages    []string `json:"packages,omitempty"`
	Environment string   `json:"environment,omitempty"`
	// Session names a session of the caller's, which its first call makes.
	Session string `json:"session,omitempty"`
	// MemoryLimit and DiskLimit replace the configured limits, up to the ceilings. A session keeps them.
	MemoryLimit RequestedSize `json:"memory,omitempty"`
	DiskLimit   RequestedSize `json:"disk,omitempty"`
	// CPUTime is in seconds, for all of the run's processes. With it, Timeout leaves out the time spent waiting for a CPU.
	CPUTime float64 `json:"cpu_time,omitempty"`
	// MaxOutput replaces the configured limit on what is kept of each stream.
	MaxOutput RequestedSize `json:"max_output,omitempty"`
	// Cases, if set, has the program built once and run for each. The limits apply to each case.
	Cases []Case `json:"cases,omitzero"`
	// Compare is "lines", "exact" or "tokens". It is "lines" by default, or "tokens" if there is a Tolerance.
	Compare string `json:"compare,omitempty" enum:"lines,exact,tokens"`
	// Tolerance is the absolute or relative error that a number in a case's output may have.
	Tolerance float64 `json:"tolerance,omitempty"`
	// Env are environment variables for the code.
	Env map[string]string `json:"env,omitempty"`
	// Filename is the source's name in the box. Its extension stands in for a missing language.
	Filename string `json:"filename,omitempty"`
	// Workdir is the folder of the box where the code starts. A relative path starts at the working folder.
	Workdir string `json:"workdir,omitempty"`
	// Mounts replace those of the session, unless they are nil.
	Mounts []Mount `json:"mounts,omitzero"`
	// IncludeIgnored adds the paths that git ignores to the changes of edit mounts.
	IncludeIgnored bool `json:"include_ignored,omitempty"`
	// LastValue asks for the value of the code's last expression among the outputs, as a session gives it anyway.
	LastValue bool `json:"last_value,omitempty"`
	// CompilerOptions go to the compiler, one word each. The language's plugin says which are allowed.
	CompilerOptions []string `json:"compiler_options,omitempty"`
}

// The modes of a [Mount].
const (
	MountRead = "read"
	// MountEdit is copy-on-write: the code may change anything, and the result lists what it changed.
	MountEdit = "edit"
)

// Mount asks for a host folder in the box.
type Mount struct {
	From string `json:"from"`
	// Path is where the box sees the folder. By default it is the folder's path on the host.
	Path string `json:"path,omitempty"`
	// Mode is MountRead, which is the default, or MountEdit.
	Mode string `json:"mode,omitempty"`
}

// Call is a request with what only a front end may add to it.
type Call struct {
	Request
	Caller Caller
	// ID is the run's id, from [NewID]. The engine makes one if it is empty.
	ID string
	// Ask, if set, is called when the run needs an approval. Without it the result is StatusPendingApproval at once.
	Ask Asker
	// Prompt, if set, is tried before Ask.
	Prompt Prompter
	// Dialog, if set, reports whether the front end will ask about an approval in a dialog that outlasts the call. Such a
	// call takes no pending approval of an identical request, whose own dialog may be open.
	Dialog func(Approval) bool
	// Answer is set when the call repeats one whose caller has been asked since.
	Answer *Answer
	// Token names the token that the call came with. Revoking it withdraws the call's approval.
	Token string
	// LocalUser is set when the machine's own user typed the call, who may name any folder and not only the shared ones.
	LocalUser bool
	// ProjectDir, which needs LocalUser, is a folder of the host. The project around it becomes an edit mount, the code
	// starts in the folder, and the default limits are those of [Settings.Project].
	ProjectDir string
	// Exclude, if set, leaves entries out of the folders that are copied. It gets their paths in the working folder.
	Exclude func(path string) bool
	// NoShares is set for a caller who may not use shared folders, not even those that its session has mounted.
	NoShares bool
	// Ticket is set by the scheduler that queued the call.
	Ticket Ticket
	// Notebook, if set, takes the place of Code.
	Notebook *Notebook
	// Title is shown to whoever approves. Origin says where the code is kept, and in which revision: an approval is bound to it.
	Title, Origin string
	// SourceName is the name of the file that the code came from. Its extension stands in for a missing language.
	SourceName string
	// Memory and Output replace the configured limits when they are not zero.
	Memory, Output Size
	// Build does the same for the compiler's limits.
	Build BuildLimits
	// Input replaces Request.Stdin with a stream of any length.
	Input io.Reader
	// Stdout and Stderr get the program's bytes as they come, uncut. A write that fails cancels the run.
	Stdout, Stderr io.Writer
	// CompileOutputApart keeps a compiler's warnings out of the result's Stderr, as a request's CPUTime does.
	CompileOutputApart bool
	// CompileOutput, if set with that, gets the compiler's messages in place of the writer Stderr.
	CompileOutput io.Writer
	// FieldNames, if set, is what another service's API calls cpu_time, timeout, memory and the stderr of a failed build.
	// Messages use these names, and send the caller to config.toml for a size that is not among them.
	FieldNames map[string]string
	// Restart, if set, says that all that was written came from a worker that was lost, and that the run starts again.
	Restart func()
	// Admitted, if set, is told what the run may use, once its decision is on record.
	Admitted func(Scope)
	// Installing, if set, is called when the run has to wait for packages, and done when that wait is over, which may be
	// after the call has ended. Workers do not report their installs.
	Installing func(packages []string) (done func())
	// CaseEnded, if set, hears of each case that has run, one at a time and in any order.
	CaseEnded func(index int, result CaseResult)
	// Terminal, if set, gives the program a terminal of that size in its box. Input is typed on it, and Stdout gets all
	// that it shows.
	Terminal *WindowSize
	// Attach, if set, is called once the program has started, before any of its output is written.
	Attach func(Process)
	// KeepFiles asks for the files that the run made, and its rich outputs.
	KeepFiles bool
	// Sink, if set with KeepFiles, takes the files that the run made, of any size. The result then gives each file's
	// SavedAt and Size, and its content only if that is small.
	Sink FileSink
	// Patience, if set, bounds the wait for packages and images. Past it the call fails with [ErrNotReady].
	Patience time.Duration
	// Preparing, if set, hears how far those are while the call waits, and then "". A worker does not report that.
	Preparing func(status string)
}

// Caller says who is asking.
type Caller struct {
	// Frontend is "cli", "mcp", "hook" or "http".
	Frontend string `json:"frontend"`
	// Name is the front end's name for the caller: a user, or an MCP client.
	Name string `json:"name"`
	// User is the end user for whom an app's backend calls, if it names one.
	User string `json:"user,omitempty"`
}

func (c Caller) String() string {
	if c.User != "" {
		return fmt.Sprintf("%s for %s (%s)", c.Name, c.User, c.Frontend)
	}
	return fmt.Sprintf("%s (%s)", c.Name, c.Frontend)
}

// Encodings of a [File]'s content.
const (
	EncodingText   = "utf-8"
	EncodingBase64 = "base64"
)

// File is a file in the working folder, as requests and results carry it.
type File struct {
	// Path is relative, with forward slashes.
	Path    string `json:"path"`
	Content string `json:"content"`
	// Encoding is EncodingText, which is the default, or EncodingBase64.
	Encoding string `json:"encoding,omitempty"`
	// From names a shared file or folder to copy, in place of Content.
	From string `json:"from,omitempty"`
	// SavedAt is where a front end saved a returned file on the host, if it did.
	SavedAt string `json:"saved_at,omitempty"`
	// Size is set for a returned file that was saved. Its content is left out if that is too large for a result.
	Size Size `json:"bytes,omitempty"`
}

// NewFile carries data as text where it is text, and as base64 otherwise.
func NewFile(path string, data []byte) File {
	if text := string(data); utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return File{Path: path, Content: text, Encoding: EncodingText}
	}
	return File{Path: path, Content: base64.StdEncoding.EncodeToString(data), Encoding: EncodingBase64}
}

// Bytes decodes the file's content.
func (f File) Bytes() ([]byte, error) {
	switch strings.ToLower(f.Encoding) {
	case "", EncodingText, "utf8", "text":
		return []byte(f.Content), nil
	case EncodingBase64:
		data, err := base64.StdEncoding.DecodeString(f.Content)
		if err != nil {
			return nil, Errorf(ErrBadRequest, "file %q is not valid base64 (%w): encode it again, or leave out its encoding if it is text", f.Path, err)
		}
		return data, nil
	}
	return nil, Errorf(ErrBadRequest, "file %q has the unknown encoding %q: use utf-8 or base64", f.Path, f.Encoding)
}

// Blob is a file's path and its plain bytes.
type Blob struct {
	Path string
	Data []byte
}
