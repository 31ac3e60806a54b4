package judge0

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type status int

const (
	inQueue status = iota + 1
	processing
	accepted
	wrongAnswer
	timeLimitExceeded
	compilationError
	sigsegv
	sigxfsz
	sigfpe
	sigabrt
	nonZeroExit
	otherSignal
	internalError
	execFormatError
)

var descriptions = map[status]string{
	inQueue: "In Queue", processing: "Processing", accepted: "Accepted", wrongAnswer: "Wrong Answer",
	timeLimitExceeded: "Time Limit Exceeded", compilationError: "Compilation Error",
	sigsegv: "Runtime Error (SIGSEGV)", sigxfsz: "Runtime Error (SIGXFSZ)", sigfpe: "Runtime Error (SIGFPE)", sigabrt: "Runtime Error (SIGABRT)",
	nonZeroExit: "Runtime Error (NZEC)", otherSignal: "Runtime Error (Other)", internalError: "Internal Error", execFormatError: "Exec Format Error",
}

func (s status) object() object { return object{"id": s, "description": descriptions[s]} }

var signalStatuses = map[string]status{"SIGSEGV": sigsegv, "SIGXFSZ": sigxfsz, "SIGFPE": sigfpe, "SIGABRT": sigabrt}

// Linux's numbers for the signals that stand in where sandbox stopped the program.
const sigkillNumber, sigxfszNumber = 9, 25

// verdict is a submission's result. It is stored as JSON, so its keys must not change.
type verdict struct {
	Status        status `json:"status"`
	Stdout        []byte `json:"stdout,omitempty"`
	Stderr        []byte `json:"stderr,omitempty"`
	CompileOutput string `json:"compile_output,omitempty"`
	Message       string `json:"message,omitempty"`
	ExitCode      *int   `json:"exit_code,omitempty"`
	Signal        int    `json:"signal,omitempty"`
	// Usage is nil if the program did not start.
	Usage *usage `json:"usage,omitempty"`
}

type usage struct {
	CPUMS    int64 `json:"cpu_ms"`
	WallMS   int64 `json:"wall_ms"`
	MemoryKB int64 `json:"memory_kb"`
}

// processor implements [runs.Processor].
type processor struct{ compat.Server }

func (p processor) Process(s core.Submission, run func(core.Call) (core.Result, error)) []byte {
	v, err := p.judge(s, run)
	if err != nil {
		// Any token of the caller's may read this.
		v = verdict{Status: internalError, Message: core.RedactError(err).Error()}
	}
	stored, _ := json.Marshal(v) // a verdict always encodes
	return stored
}

func (p processor) judge(s core.Submission, run func(core.Call) (core.Result, error)) (verdict, error) {
	var in request
	if err := json.Unmarshal(s.Request, &in); err != nil {
		return verdict{}, fmt.Errorf("the stored submission is damaged (%w): send it again", err)
	}
	settings, err := p.Settings.Settings()
	if err != nil {
		return verdict{}, err
	}
	call := in.call()
	// An approval is bound to the title, so after a restart this submission finds its own again.
	call.Title = "Judge0 submission " + s.ID
	call.FieldNames = map[string]string{"cpu_time": "cpu_time_limit", "timeout": "wall_time_limit", "memory": "memory_limit"}
	if hasCompileStage(call.Language) {
		call.FieldNames["stderr"] = "compile_output"
	}
	output := compat.Capture(&call, settings)
	result, err := run(call)
	return verdictOf(in, core.RedactResult(result), output), err
}

func hasCompileStage(language string) bool {
	return compat.Compiled(language) || language == "typescript"
}

func verdictOf(in request, result core.Result, output *compat.Output) verdict {
	v := verdict{Message: result.Message, CompileOutput: result.CompileOutput}
	switch {
	case compat.Refused(result):
		// Judge0 has no status for this. The code is at fault, and its author is shown the compiler's output.
		v.Status, v.CompileOutput = compilationError, result.Message
		return v
	case result.FailedToBuild && hasCompileStage(result.Language):
		v.Status, v.CompileOutput = compilationError, cmp.Or(result.CompileOutput, result.Message)
		return v
	}

	v.Stdout, v.Stderr, v.Usage = output.Stdout, output.Stderr, &usage{result.CPUMS, result.DurationMS, result.PeakMemoryBytes / int64(core.KiB)}
	if in.MergeStderr {
		v.Stdout, v.Stderr = output.Both, nil
	}
	switch {
	case output.Overflowed != "":
		v.Status, v.Signal, v.Message = sigxfsz, sigxfszNumber, output.OverflowMessage()
	case result.FailedToBuild:
		v.Status, v.ExitCode, v.Stderr, v.CompileOutput = nonZeroExit, &result.ExitCode, []byte(result.CompileOutput), ""
	case result.Status == core.StatusOK:
		if v.Status, v.ExitCode = accepted, new(0); in.Expected != nil && !bytes.Equal(trimLines(in.Expected), trimLines(v.Stdout)) {
			v.Status = wrongAnswer
		}
	case result.Status == core.StatusTimeout:
		v.Status = timeLimitExceeded
	case result.Status == core.StatusOutOfMemory:
		v.Status, v.Signal = otherSignal, sigkillNumber
	case result.Signal != "":
		v.Status, v.Signal = cmp.Or(signalStatuses[result.Signal], otherSignal), result.ExitCode-128
	case result.Status == core.StatusError:
		v.Status, v.ExitCode = nonZeroExit, &result.ExitCode
	default:
		v.Status, v.Usage = internalError, nil
	}
	return v
}

// trimLines drops the white space at the end of each line and of the whole, as Judge0 does before it compares.
func trimLines(text []byte) []byte {
	const space = " \t\r\n\v\f"
	trimmed := make([]byte, 0, len(text)+1)
	for line := range bytes.Lines(bytes.TrimRight(text, space)) {
		trimmed = append(append(trimmed, bytes.TrimRight(line, space)...), '\n')
	}
	return trimmed
}
