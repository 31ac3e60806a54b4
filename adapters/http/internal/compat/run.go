package compat

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/runs"
)

// minOutput is how much of each stream is kept, unless limits.output is higher. These services' callers compare the whole
// output, so a program that prints more is stopped, and its output is never cut in the middle.
const minOutput = 4 * core.MiB

// Stream names what a program prints to.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Output is the exact bytes that a program printed. It may be read once the run has ended.
type Output struct {
	// Both has the two streams in their order of arrival.
	Stdout, Stderr, Both []byte
	// Overflowed is the stream that passed Limit, if any. The run's status then says nothing.
	Overflowed Stream
	Limit      core.Size

	mu sync.Mutex
}

// Capture has a call print to a new [Output].
func Capture(call *core.Call, settings core.Settings) *Output {
	o := &Output{Limit: max(minOutput, settings.Limits.Output)}
	call.Stdout, call.Stderr = outputWriter{o, Stdout, &o.Stdout}, outputWriter{o, Stderr, &o.Stderr}
	call.CompileOutputApart, call.CompileOutput = true, io.Discard // the result has it
	call.Restart = func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.Stdout, o.Stderr, o.Both, o.Overflowed = nil, nil, nil, ""
	}
	return o
}

// OverflowMessage is the message of a run whose output passed the limit.
func (o *Output) OverflowMessage() string {
	return "The program was stopped because its " + string(o.Overflowed) + " passed " + o.Limit.String() + ". Print less, or raise limits.output in config.toml."
}

type outputWriter struct {
	output *Output
	stream Stream
	kept   *[]byte
}

func (w outputWriter) Write(p []byte) (int, error) {
	o := w.output
	o.mu.Lock()
	defer o.mu.Unlock()
	fits := p[:min(len(p), int(o.Limit)-len(*w.kept))]
	if *w.kept, o.Both = append(*w.kept, fits...), append(o.Both, fits...); len(fits) < len(p) {
		o.Overflowed = w.stream
		return len(fits), errors.New("the output is over its limit")
	}
	return len(p), nil
}

// Submission gives a call for which the request stays open, also while a person decides on it.
func (r *Request) Submission(call core.Call, output *Output) runs.Submission {
	call.Ask = func(_ context.Context, approval core.Approval, _ bool) time.Duration {
		return time.Until(approval.Expires)
	}
	return runs.Submission{Call: call, Ended: func(result core.Result) { r.Budget.Await(runs.ResultSize(&result) + 2*len(output.Both)) }}
}

// LimitWallTime sets a call's timeout. It adds a CPU time that the timeout would reach first, because the time spent
// waiting for a CPU then does not count, and the verdict is the same on a busy server.
func LimitWallTime(call *core.Call, seconds float64, settings core.Settings) {
	call.Timeout = seconds
	if cpu := seconds * float64(settings.Limits.CPUs); call.CPUTime == 0 && cpu <= settings.MaxTimeout.Seconds() {
		call.CPUTime = cpu
	}
}

// LimitCompiler lowers the limits of a call's compiler. A language without one ignores them, as does zero.
func LimitCompiler(call *core.Call, seconds float64, memory core.Size, settings core.Settings) error {
	switch most := settings.Limits.Build; {
	case !Compiled(call.Language):
		return nil
	case seconds < 0 || seconds > most.Timeout.Seconds():
		return core.Errorf(core.ErrBadRequest, "compile_timeout must be above zero and at most %s: change it, or raise limits.build_timeout in config.toml", most.Timeout)
	case memory != 0 && memory < core.MinMemory || memory > most.Memory:
		return core.Errorf(core.ErrBadRequest, "the compiler's memory must be from %s to %s: change it, or raise limits.build_memory in config.toml", core.MinMemory, most.Memory)
	}
	call.Build = core.BuildLimits{Timeout: time.Duration(seconds * float64(time.Second)), Memory: memory}
	return nil
}

// Refused reports whether the policy or a person denied the code. An approval that expired says nothing about the code.
func Refused(result core.Result) bool {
	return result.Status == core.StatusDenied && result.ApprovalID == ""
}
