package core

import (
	"context"
	"encoding/json"
	"fmt"
)

// Policy decides on admission. It is safe for concurrent use. The engine takes an error as a denial.
type Policy interface {
	DecideCode(ctx context.Context, query CodeQuery) (Decision, error)
	DecideTool(ctx context.Context, query ToolQuery) (Decision, error)
}

// RuleError is a fault at one place in a policy.
type RuleError struct {
	// Place is "FILE:LINE".
	Place string
	// Problem can quote the policy's input.
	Problem string
}

func (e *RuleError) Error() string { return fmt.Sprintf("%s: %.500s", e.Place, e.Problem) }

// ToolQuery is the facts about one tool call: a policy's input.
type ToolQuery struct {
	ToolCall
	Mode Mode `json:"mode"`
	// Path is the file or folder that a file tool names, joined to Cwd and with no ".." left.
	Path  string `json:"path,omitempty"`
	Rules Rules  `json:"rules"`
}

// ToolCall is what an agent is about to do with one of its client's tools.
type ToolCall struct {
	Name string `json:"tool_name"`
	// Input is a JSON object.
	Input json.RawMessage `json:"tool_input"`
	// Server is set where the client says which MCP server has the tool.
	Server     *ToolServer `json:"mcp_server,omitempty"`
	Cwd        string      `json:"cwd"`
	ProjectDir string      `json:"project_dir"`
	// PermissionMode is the client's own mode, such as "plan".
	PermissionMode string `json:"permission_mode"`
	Session        string `json:"session_id"`
	// IsPlanFile says that the input's file_path is where the client's plan mode keeps this session's plan.
	IsPlanFile bool `json:"is_plan_file"`
}

// ToolServer is an MCP server as its client knows it.
type ToolServer struct {
	Name string `json:"name"`
	// Source says where the server is registered.
	Source string `json:"source"`
}

// CodeQuery is the facts about one request: a policy's input.
type CodeQuery struct {
	Mode     Mode   `json:"mode"`
	Frontend string `json:"frontend"`
	Caller   string `json:"caller"`
	Language string `json:"language"`
	// Undetected are the capabilities that inspection can't see in this request's sources.
	Undetected   []string      `json:"undetected"`
	SyntaxErrors []SyntaxError `json:"syntax_errors"`
	// SyntaxConfirmed is set when the toolchain itself rejects the main source, so none of it can run.
	SyntaxConfirmed bool `json:"syntax_confirmed"`
	// Uninspected are the sources whose imports and findings are missing or incomplete.
	Uninspected []Uninspected `json:"uninspected"`
	Imports     []string      `json:"imports"`
	Findings    []Finding     `json:"findings"`
	// ImportSites gives the lines of the imports, if the language's plugin reports them.
	ImportSites []ImportSite `json:"import_sites"`
	// Packages are those that the request itself names, or that its code asks to have installed.
	Packages    []string         `json:"packages"`
	Environment EnvironmentFacts `json:"environment"`
	Rules       Rules            `json:"rules"`
	// User is the end user for whom the caller acts. It and Session are empty if the request has none.
	User    string `json:"user"`
	Session string `json:"session"`
	// Mounts include those that the session has kept. From has the files and folders that are copied from the host.
	// Both give the host's paths with their links resolved.
	Mounts []Mount           `json:"mounts"`
	From   []string          `json:"from"`
	Env    map[string]string `json:"env"`
	// Workdir is absolute.
	Workdir string     `json:"workdir"`
	Limits  LimitFacts `json:"limits"`
	// Cases is how many the request has. The limits apply to each.
	Cases int `json:"cases"`
	// Terminal is true if the program gets a terminal, whose input can't be inspected.
	Terminal bool `json:"terminal"`
	// Awake is true in an awake session. OpenStdin is true for a command there that will be sent input without a terminal.
	Awake     bool `json:"awake"`
	OpenStdin bool `json:"open_stdin"`
}

// LimitFacts are the limits that a run would have.
type LimitFacts struct {
	TimeoutSeconds float64 `json:"timeout_seconds"`
	MemoryBytes    Size    `json:"memory_bytes"`
	DiskBytes      Size    `json:"disk_bytes"`
	// CPUSeconds is absent if only the timeout limits the run.
	CPUSeconds float64 `json:"cpu_seconds,omitempty"`
	// OutputBytes is how much of each stream is kept.
	OutputBytes Size `json:"output_bytes,omitempty"`
}

// Uninspected is a source that sandbox could not inspect, through no known fault of its author's.
type Uninspected struct {
	// File is empty for the main source.
	File string `json:"file,omitempty"`
	// Reason is a clause, such as "it is nested too deeply".
	Reason string `json:"reason"`
}

// EnvironmentFacts say what the box may reach.
type EnvironmentFacts struct {
	Name string `json:"name"`
	// Network is true when a host or a service is granted.
	Network bool `json:"network"`
	// Mutating is true when a grant lets code change things outside the box.
	Mutating bool `json:"mutating"`
}

// Capabilities lists everything that a [Finding] can name.
func Capabilities() []string {
	return []string{"os", "eval", "filesystem", "process", "native", "network"}
}

// Verdict is a policy's answer.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// Decision is a verdict with its grounds, each a sentence.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	// Reasons say why the verdict is not Allow, and what to do instead.
	Reasons []string `json:"reasons"`
	// Warnings are what was let through but is worth a record.
	Warnings []string `json:"warnings"`
	// Unparsable is true when code is denied for its syntax errors.
	Unparsable bool `json:"unparsable"`
	// Protected has the paths of a change set that must not be applied, whatever the verdict.
	Protected []string `json:"protected,omitempty"`
	// UserRules has the place, as "FILE:LINE", of the user's rule behind each of the last len(UserRules) reasons.
	UserRules []string `json:"-"`
}

// Grounds splits the reasons into those of the built-in rules and those of the user's.
func (d Decision) Grounds() (builtIn, user []string) {
	split := len(d.Reasons) - len(d.UserRules)
	return d.Reasons[:split:split], d.Reasons[split:]
}
