package e2b

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

// approvalWait ends before the SDKs' default timeouts of a minute, so that the app learns of the pending approval.
const approvalWait = 45 * time.Second

// waitForApproval counts from now, as the client does, and not from the end of the call's time in the queue.
func waitForApproval(wait time.Duration) core.Asker {
	end := time.Now().Add(wait)
	return func(context.Context, core.Approval, bool) time.Duration { return max(0, time.Until(end)) }
}

func execute(r *compat.Request) error {
	var in struct {
		Code     string            `json:"code"`
		Context  string            `json:"context_id"`
		Language string            `json:"language"`
		Env      map[string]string `json:"env_vars"`
	}
	if err := r.Decode(&in); err != nil {
		return err
	}
	out := newLines(r.Writer)
	defer out.close()
	stdout, stderr := &textStream{lines: out, name: "stdout"}, &textStream{lines: out, name: "stderr"}
	result, err := r.Session.RunCell(r.Context(), core.Cell{
		Admission: core.Admission{Ask: waitForApproval(approvalWait), Started: out.begin},
		Code:      in.Code, Context: in.Context, Language: in.Language, Env: in.Env, Stdout: stdout, Stderr: stderr,
	})
	stdout.finish()
	stderr.finish()
	if begun := out.stopKeepAlive(); err != nil {
		if result.Error, err = cellErrorOf(explain(r, err), begun); err != nil {
			return err
		}
	}
	// A cell has no slot to keep while it waits for room, so a client that does not read could pile up any number of results.
	if r.Budget.Reserve(2*sizeOf(result)) != nil {
		const message = "the cell has run, but its results were dropped, because too many large responses are waiting to be read: read or close yours"
		result = core.CellResult{Count: result.Count, Error: &core.CellError{Name: "SandboxError", Value: message, Traceback: "SandboxError: " + message}}
	}
	if result.Count > 0 {
		out.add(line{"type": "number_of_executions", "execution_count": result.Count})
	}
	for _, shown := range resultsOf(result.Outputs) {
		out.add(shown)
	}
	if e := result.Error; e != nil {
		out.add(line{"type": "error", "name": e.Name, "value": e.Value, "traceback": e.Traceback})
	}
	out.add(line{"type": "end_of_execution"})
	return nil
}

func sizeOf(result core.CellResult) (size int) {
	for _, output := range result.Outputs {
		size += len(output.Data)
	}
	if e := result.Error; e != nil {
		size += len(e.Name) + len(e.Value) + len(e.Traceback)
	}
	return size
}

// cellErrorOf reports a failure as the cell's error where it can, because older SDKs drop the text of most statuses.
func cellErrorOf(failure *compat.Error, begun bool) (*core.CellError, error) {
	name := "SandboxError"
	switch failure.Status {
	case http.StatusForbidden:
		name = "PolicyError"
	case http.StatusNotFound, http.StatusBadGateway:
		if !begun {
			return nil, failure
		}
		if failure.Status == http.StatusBadGateway {
			// A broken connection is how the SDKs learn that a sandbox has ended during a cell.
			panic(http.ErrAbortHandler)
		}
	}
	return &core.CellError{Name: name, Value: failure.Message, Traceback: name + ": " + failure.Message}, nil
}

// resultFields names the forms of a result. Another form goes under "extra", by its MIME type.
var resultFields = map[string]string{
	"text/plain": "text", "text/html": "html", "text/markdown": "markdown", "text/latex": "latex", "image/svg+xml": "svg",
	"image/png": "png", "image/jpeg": "jpeg", "application/pdf": "pdf", "application/json": "json", core.MIMETable: "data",
}

// resultsOf gives a line for each value that was shown, with all its forms.
func resultsOf(outputs []core.Output) (results []line) {
	for i, output := range outputs {
		if i == 0 || output.Bundle != outputs[i-1].Bundle {
			results = append(results, line{"type": "result", "is_main_result": output.IsResult})
		}
		result := results[len(results)-1]
		switch field := resultFields[output.MIMEType]; field {
		case "":
			result["extra"] = line{output.MIMEType: output.Data}
		case "text":
			result[field] = unquoted(output.Data)
		case "json", "data":
			if data := json.RawMessage(output.Data); json.Valid(data) {
				result[field] = data
			}
		default:
			result[field] = output.Data
		}
	}
	return results
}

// unquoted takes the quotes off the text of a string, as E2B does.
func unquoted(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '\'' || text[0] == '"') {
		return text[1:last]
	}
	return text
}
