package core

import (
	"bytes"
	"context"
	"io"
	"time"
)

// The limits of a toolchain's parser. They are not the request's, which must not change a verdict.
const (
	parserCPU     = 10 * time.Second
	parserTimeout = 30 * time.Second
	parserOutput  = 64 * MiB
)

var parserResources = Resources{Memory: 1 * GiB, Disk: 64 * MiB, CPUs: 1, Processes: 128}

// FallbackInspector is a [Language] that can consult its toolchain about source that its own parser rejects.
type FallbackInspector interface {
	// InspectWithFallback is Inspect, with a way to run the toolchain's parser.
	InspectWithFallback(ctx context.Context, source Blob, files []Blob, run ParserRunner) (Facts, error)
}

// ParserRunner runs a plugin's program in a box, with a source as its input. An error says nothing about the source.
type ParserRunner func(ctx context.Context, language Language, program Blob, source []byte) (ParserResult, error)

// ParserResult is how a toolchain's parser ended. The plugin protocol gives the meaning of its exit code and output.
type ParserResult struct {
	ExitCode int
	Output   []byte
	// OverLimit is set if the source needs more CPU time, memory or output than a parser gets.
	OverLimit bool
}

// inspect gathers the facts about a task's sources.
func (e *Engine) inspect(ctx context.Context, t *task) (Facts, error) {
	inspector, ok := t.language.(FallbackInspector)
	if !ok {
		return t.language.Inspect(ctx, t.source, t.files)
	}
	return inspector.InspectWithFallback(ctx, t.source, t.files, func(ctx context.Context, language Language, program Blob, source []byte) (ParserResult, error) {
		return e.runParser(ctx, t, language, program, source)
	})
}

// runParser is a job like any other, so it works wherever the code would run. Its box has the task's toolchain and
// nothing else of the task's.
func (e *Engine) runParser(ctx context.Context, t *task, language Language, program Blob, source []byte) (ParserResult, error) {
	output := &limitedBuffer{limit: int(parserOutput)}
	outcome, err := e.Executor.Execute(ctx, Job{
		ID: NewID(),
		Shape: Shape{
			Language: language, SourceName: program.Path, Resources: parserResources,
			Environment: t.environment.ToolchainOnly(), Revision: t.settings.Revision + " parser",
		},
		Code: program.Data, Stdin: bytes.NewReader(source), Stdout: output, Stderr: io.Discard, Restart: output.reset,
		Timeout: parserTimeout, BuildLimits: DefaultLimits().Build, Patience: t.Patience, Caller: t.Caller,
		Witness: func(Connection) error { return Errorf(ErrBadRequest, "a parser has no network") },
	})
	switch {
	case ctx.Err() != nil:
		return ParserResult{}, ctx.Err()
	case err != nil:
		return ParserResult{}, err
	case outcome.CPU > parserCPU && !outcome.InBuild, outcome.OutOfMemory, outcome.Status == StatusOutOfMemory, output.overflowed:
		return ParserResult{OverLimit: true}, nil
	case outcome.ExitCode == ExitFailure:
		return ParserResult{}, Errorf(ErrUnavailable, "the code has not run, because the box that inspects it failed. %s", sentences(outcome.Notes...))
	case outcome.Status == StatusTimeout, outcome.Status == StatusCancelled, outcome.ExitCode == exitKilled:
		return ParserResult{}, Errorf(ErrBusy, "the machine is too busy to inspect the code, so it has not run: try again in a moment")
	}
	return ParserResult{ExitCode: outcome.ExitCode, Output: output.data}, nil
}

// exitKilled is the exit code after SIGKILL, which no source brings on its parser.
const exitKilled = 128 + 9

// ToolchainOnly gives an environment with the same toolchains, and no packages, modules or grants.
func (e Environment) ToolchainOnly() Environment {
	if e.Image == "" {
		return Environment{}
	}
	return Environment{Name: e.Name, Image: e.Image}
}

// limitedBuffer drops what is beyond its limit.
type limitedBuffer struct {
	data       []byte
	limit      int
	overflowed bool
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.overflowed = b.overflowed || len(b.data)+len(p) > b.limit; !b.overflowed {
		b.data = append(b.data, p...)
	}
	return len(p), nil
}

func (b *limitedBuffer) reset() { b.data, b.overflowed = nil, false }
