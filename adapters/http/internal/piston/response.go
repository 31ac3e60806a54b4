package piston

import (
	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type response struct {
	Language string `json:"language"`
	Version  string `json:"version"`
	Run      stage  `json:"run"`
	Compile  *stage `json:"compile,omitempty"`
}

type stage struct {
	Stdout   string  `json:"stdout"`
	Stderr   string  `json:"stderr"`
	Output   string  `json:"output"`
	Code     *int    `json:"code"`
	Signal   *string `json:"signal"`
	Message  *string `json:"message"`
	Status   *string `json:"status"`
	CPUTime  int64   `json:"cpu_time"`
	WallTime int64   `json:"wall_time"`
	Memory   int64   `json:"memory"`
}

// The statuses of a stage that did not succeed.
const (
	runtimeError   = "RE"
	signalled      = "SG"
	timedOut       = "TO"
	stdoutOverflow = "OL"
	stderrOverflow = "EL"
	internalError  = "XX"
)

func responseOf(language compat.Language, result core.Result, output *compat.Output) response {
	out := response{Language: runtimeOf(language).Language, Version: language.Version, Run: stageOf(result, output)}
	switch {
	case !compat.Compiled(language.Name):
	case result.FailedToBuild:
		// Piston repeats a failed compile stage as the run, for clients that read only that.
		out.Compile = &out.Run
	default:
		out.Compile = &stage{Stderr: result.CompileOutput, Output: result.CompileOutput, Code: new(0)}
	}
	return out
}

func stageOf(result core.Result, output *compat.Output) stage {
	s := stage{
		Stdout: string(output.Stdout), Stderr: string(output.Stderr), Output: string(output.Both),
		CPUTime: result.CPUMS, WallTime: result.DurationMS, Memory: result.PeakMemoryBytes,
	}
	if result.FailedToBuild {
		s.Stderr, s.Output = result.CompileOutput, result.CompileOutput
	}
	status, signal, message := "", "SIGKILL", result.Message
	switch {
	case output.Overflowed == compat.Stdout:
		status, message = stdoutOverflow, output.OverflowMessage()
	case output.Overflowed == compat.Stderr:
		status, message = stderrOverflow, output.OverflowMessage()
	case result.Status == core.StatusOK:
		signal, message, s.Code = "", "", new(0)
	case result.Status == core.StatusTimeout:
		status = timedOut
	case result.Status == core.StatusOutOfMemory:
		status = signalled
	case result.Signal != "":
		status, signal = signalled, result.Signal
	case result.Status == core.StatusError || result.Status == core.StatusCompileError:
		status, signal, s.Code = runtimeError, "", &result.ExitCode
	default:
		status, signal = internalError, ""
	}
	s.Status, s.Signal, s.Message = compat.OrNull(status), compat.OrNull(signal), compat.OrNull(message)
	return s
}
