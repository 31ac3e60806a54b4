package rig

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These types restate the public JSON, so that renaming a field in the product fails a test.

// Request is what a caller wants run.
type Request struct {
	Language string   `json:"language"`
	Code     string   `json:"code"`
	Stdin    string   `json:"stdin,omitempty"`
	Args     []string `json:"args,omitempty"`
	Timeout  float64  `json:"timeout,omitempty"`
	Files    []File   `json:"files,omitempty"`

	Packages    []string `json:"packages,omitempty"`
	Environment string   `json:"environment,omitempty"`

	Memory   string            `json:"memory,omitempty"`
	Disk     string            `json:"disk,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Filename string            `json:"filename,omitempty"`
	Workdir  string            `json:"workdir,omitempty"`
	Mounts   []Mount           `json:"mounts,omitzero"`

	CompilerOptions []string `json:"compiler_options,omitempty"`
	CPUTime         float64  `json:"cpu_time,omitempty"`
	MaxOutput       string   `json:"max_output,omitempty"`
}

// Mount asks for a host folder in the box.
type Mount struct {
	From string `json:"from"`
	Path string `json:"path,omitempty"`
	Mode string `json:"mode,omitempty"`
}

// Python is a request for Python source.
func Python(code string) Request { return Request{Language: "python", Code: code} }

// JavaScript is a request for JavaScript source.
func JavaScript(code string) Request { return Request{Language: "javascript", Code: code} }

// TypeScript is a request for TypeScript source.
func TypeScript(code string) Request { return Request{Language: "typescript", Code: code} }

// Bash is a request for Bash source.
func Bash(code string) Request { return Request{Language: "bash", Code: code} }

// Within sets the timeout.
func (r Request) Within(seconds float64) Request { r.Timeout = seconds; return r }

// Reading sets stdin.
func (r Request) Reading(stdin string) Request { r.Stdin = stdin; return r }

// With sets the files.
func (r Request) With(files ...File) Request { r.Files = files; return r }

// File is a file sent or returned.
type File struct {
	Path     string `json:"path"`
	Content  string `json:"content"`
	Encoding string `json:"encoding,omitempty"`
	From     string `json:"from,omitempty"`
}

func (f File) bytes() ([]byte, error) {
	if f.Encoding == "base64" {
		return base64.StdEncoding.DecodeString(f.Content)
	}
	return []byte(f.Content), nil
}

// Finding is a capability that inspection saw in use.
type Finding struct {
	Capability string `json:"capability"`
	Symbol     string `json:"symbol"`
	Line       int    `json:"line"`
	Column     int    `json:"column"`
}

// Result is the answer to a request.
type Result struct {
	Status          string    `json:"status"`
	ExitCode        int       `json:"exit_code"`
	Stdout          string    `json:"stdout"`
	Stderr          string    `json:"stderr"`
	Truncated       bool      `json:"truncated"`
	CompileOutput   string    `json:"compile_output"`
	Signal          string    `json:"signal"`
	Message         string    `json:"message"`
	Findings        []Finding `json:"findings"`
	Files           []File    `json:"files"`
	ID              string    `json:"id"`
	Language        string    `json:"language"`
	Backend         string    `json:"backend"`
	DurationMS      int64     `json:"duration_ms"`
	CPUMS           int64     `json:"cpu_ms"`
	PeakMemoryBytes int64     `json:"peak_memory_bytes"`
}

// Paths lists the returned files.
func (r Result) Paths() []string {
	var paths []string
	for _, file := range r.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

// Record is a line of the audit log.
type Record struct {
	Timestamp string `json:"timestamp"`
	Tool      string `json:"tool"`
	Allowed   bool   `json:"allowed"`
	Reason    string `json:"reason"`
	Mode      string `json:"mode"`
	Event     string `json:"event"`
	Frontend  string `json:"frontend"`
	RunID     string `json:"run_id"`
	Digest    string `json:"digest"`
	Code      string `json:"code"`
	Outcome   string `json:"outcome"`
	Prev      string `json:"prev"`
	// Line is the record as written, without its line end.
	Line string `json:"-"`
}

// Audit reads the account's audit log.
func (a *Account) Audit(t *testing.T) []Record {
	t.Helper()
	log, err := os.ReadFile(a.State + "/audit.jsonl")
	require.NoError(t, err)
	var records []Record
	for line := range strings.Lines(string(log)) {
		record := Record{Line: strings.TrimSuffix(line, "\n")}
		require.NoError(t, json.Unmarshal([]byte(line), &record), line)
		records = append(records, record)
	}
	return records
}

// Executions counts the runs that the account's audit log has an outcome for.
func (a *Account) Executions(t *testing.T) (n int) {
	t.Helper()
	for _, record := range a.Audit(t) {
		if record.Event == "outcome" {
			n++
		}
	}
	return n
}
