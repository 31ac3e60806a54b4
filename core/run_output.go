package core

import (
	"cmp"
	"io"
)

// captured keeps what a job prints.
type captured struct {
	limit                    Size
	stdout, stderr, compiler Capture
}

// capture connects a job's streams, and has each keep at most limit bytes.
func capture(job *Job, limit Size) *captured {
	c := &captured{limit: limit}
	c.reset()
	job.Stdout, job.Stderr, job.CompileOutput = &c.stdout, &c.stderr, &c.compiler
	return c
}

func (c *captured) reset() {
	c.stdout, c.stderr, c.compiler = *NewCapture(c.limit), *NewCapture(c.limit), *NewCapture(c.limit)
}

// addTo gives a result its output. A program that did not compile has the errors in both places.
func (c *captured) addTo(result *Result, outcome Outcome) {
	result.Stdout, result.Stderr, result.CompileOutput = c.stdout.String(), c.stderr.String(), c.compiler.String()
	result.Truncated = c.stdout.Truncated() || c.stderr.Truncated() || c.compiler.Truncated()
	if result.FailedToBuild = outcome.neverRan(); result.FailedToBuild {
		errors := cmp.Or(result.CompileOutput, result.Stderr)
		result.Stderr, result.CompileOutput = errors, errors
	}
}

// neverRan is true if the code did not get past its parser or its compiler.
func (o Outcome) neverRan() bool { return o.InBuild || o.Status == StatusCompileError }

func tee(kept, stream io.Writer) io.Writer {
	if stream == nil {
		return kept
	}
	return io.MultiWriter(kept, stream)
}
