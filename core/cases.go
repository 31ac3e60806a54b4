package core

import (
	"context"
	"fmt"
)

// Bounds on a request's cases.
const (
	MaxCases = 1000
	// MaxLocalCasesSize bounds the cases of the machine's own user. Anyone else's count toward [MaxInputSize].
	MaxLocalCasesSize = 1 * GiB
	maxCaseName       = 200
	// maxCaseArgsSize bounds the arguments of all cases together, which an approval shows in full.
	maxCaseArgsSize = 1 * MiB
)

// Case is one of the inputs that a request's program is run with, each in a box of its own.
type Case struct {
	// Name is only given back with the case's result.
	Name  string `json:"name,omitempty"`
	Stdin string `json:"stdin,omitempty"`
	// Args follow the request's.
	Args []string `json:"args,omitempty"`
	// ExpectedOutput, if set, is compared with all of stdout. It never leaves the engine.
	ExpectedOutput *string `json:"expected_output,omitempty"`
}

// CaseResult is how one case ended. Its fields are those of a [Result].
type CaseResult struct {
	Name   string `json:"name,omitempty"`
	Status Status `json:"status"`
	// Passed is set for a case with an expected output. It is true if the status is ok and the output matches.
	Passed *bool `json:"passed,omitempty"`
	// Difference describes where the output of a program that succeeded first differs from the expected one.
	Difference      string `json:"difference,omitempty"`
	ExitCode        int    `json:"exit_code"`
	Signal          string `json:"signal,omitempty"`
	Stdout          string `json:"stdout"`
	Stderr          string `json:"stderr"`
	Truncated       bool   `json:"truncated"`
	Message         string `json:"message,omitempty"`
	DurationMS      int64  `json:"duration_ms"`
	CPUMS           int64  `json:"cpu_ms"`
	PeakMemoryBytes int64  `json:"peak_memory_bytes"`
}

// Failed reports whether the program failed, or gave the wrong output.
func (c CaseResult) Failed() bool { return c.Status != StatusOK || c.Passed != nil && !*c.Passed }

// CasePreview shows a case's input to a person.
type CasePreview struct {
	Args  []string `json:"args,omitempty"`
	Stdin Preview  `json:"stdin"`
}

// CaseTicket is a [Ticket] whose call can have a slot for each of its cases.
type CaseTicket interface {
	// CaseSlot waits for a slot. The first call gives up the call's own. A slot that is not released is freed when the
	// call ends. Only one goroutine may wait at a time.
	CaseSlot(ctx context.Context) (release func(), err error)
}

func countFailed(cases []CaseResult) (failed int) {
	for _, c := range cases {
		if c.Failed() {
			failed++
		}
	}
	return failed
}

// CasesSummary is a sentence that says how many of the result's cases passed, or empty if it has none.
func (r Result) CasesSummary() string {
	if len(r.Cases) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d cases passed.", len(r.Cases)-countFailed(r.Cases), len(r.Cases))
}
