package core

import "context"

// Policy decides on admission. It is safe for concurrent use. The engine takes an error as a denial.
type Policy interface {
	DecideCode(ctx context.Context, query CodeQuery) (Decision, error)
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
	Imports      []string      `json:"imports"`
	Findings     []Finding     `json:"findings"`
	// Packages are those that the request itself names.
	Packages    []string         `json:"packages"`
	Environment EnvironmentFacts `json:"environment"`
	Rules       Rules            `json:"rules"`
}

// EnvironmentFacts say what the box may reach.
type EnvironmentFacts struct {
	Name string `json:"name"`
	// Network holds when a host or a service is granted.
	Network bool `json:"network"`
	// Mutating holds when a grant lets code change things outside the box.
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
	// Unparsable holds when code is denied for its syntax errors.
	Unparsable bool `json:"unparsable"`
}
