package sandboxfusion

import (
	"path"
	"slices"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type response struct {
	Status        string            `json:"status"`
	Message       string            `json:"message"`
	CompileResult *stage            `json:"compile_result"`
	RunResult     *stage            `json:"run_result"`
	PodName       *string           `json:"executor_pod_name"`
	Files         map[string][]byte `json:"files"`
}

type stage struct {
	Status        string  `json:"status"`
	ExecutionTime float64 `json:"execution_time"`
	ReturnCode    *int    `json:"return_code"`
	Stdout        string  `json:"stdout"`
	Stderr        string  `json:"stderr"`
}

// The statuses of a response, and of a stage.
const (
	success, failed, sandboxError           = "Success", "Failed", "SandboxError"
	finished, timeLimitExceeded, stageError = "Finished", "TimeLimitExceeded", "Error"
)

func responseOf(language string, result core.Result, output *compat.Output) response {
	last := &stage{
		Status: finished, ExecutionTime: float64(result.DurationMS) / 1000, ReturnCode: &result.ExitCode,
		Stdout: string(output.Stdout), Stderr: string(output.Stderr),
	}
	out := response{Status: failed, Message: result.Message, RunResult: last}
	switch {
	case output.Overflowed != "":
		out.Message, last.Status, last.ReturnCode = output.OverflowMessage(), stageError, nil
	case result.Status == core.StatusOK:
		out.Status = success
	case result.Status == core.StatusTimeout:
		last.Status, last.ReturnCode = timeLimitExceeded, nil
	case compat.Refused(result):
		// The code is at fault, and a model is shown only what it printed.
		last.Stderr = result.Message
		return out
	case result.Status == core.StatusCancelled || result.Status == core.StatusDenied || result.Status == core.StatusPendingApproval:
		out.Status, last.Status, last.ReturnCode = sandboxError, stageError, nil
		return out
	}
	if result.FailedToBuild {
		last.Stderr = result.CompileOutput
	}
	switch {
	case !compat.Compiled(language):
	case result.FailedToBuild:
		out.CompileResult, out.RunResult = last, nil
	default:
		out.CompileResult = &stage{Status: finished, ReturnCode: new(0), Stderr: result.CompileOutput}
	}
	return out
}

// fetch gives each file as the run left it. A result lists only what changed, so the rest is as it was sent.
func fetch(names []string, sent, changed []core.File) map[string][]byte {
	contents := map[string]core.File{}
	for _, file := range slices.Concat(sent, changed) {
		contents[path.Clean(file.Path)] = file
	}
	fetched := map[string][]byte{}
	for _, name := range names {
		if file, found := contents[path.Clean(name)]; found {
			// A name counts once, in whatever ways it is spelt, so the response stays within what was budgeted.
			delete(contents, path.Clean(name))
			fetched[name], _ = file.Bytes() // core.NewFile encoded it
		}
	}
	return fetched
}
