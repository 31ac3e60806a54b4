package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"sandbox/core"
	"sandbox/core/runs"
)

const (
	connectionClosed = "The client closed the connection."
	runEvents        = "run, stdout and stderr, then result or error"
)

// statusQueued is the status in an answer that was given before the run began.
const statusQueued = core.Status(runs.Queued)

// respondAsync is the preference (RFC 7240) of a client that will not wait for its run.
const respondAsync = "respond-async"

// executes documents the answers of a route that runs code.
func (o *operation) executes(result any) *operation {
	o.Parameters = append(o.Parameters, &huma.Param{
		Name: "Prefer", In: "header", Schema: &huma.Schema{Type: huma.TypeString},
		Description: "With " + respondAsync + ", the answer is 202 at once, and Location names the run",
	})
	return o.returns(http.StatusOK, result).returns(http.StatusAccepted, result).streams(runEvents)
}

func (c *client) prefersAsync() bool {
	return slices.ContainsFunc(strings.Split(strings.Join(c.r.Header.Values("Prefer"), ","), ","), func(preference string) bool {
		name, _, _ := strings.Cut(preference, ";")
		return strings.EqualFold(strings.TrimSpace(name), respondAsync)
	})
}

func plainResult(result core.Result) any { return result }

type titled struct {
	Title string `query:"title" maxLength:"200" doc:"Is shown in the list of runs, and to whoever approves"`
}

func (s *Server) postExecute(c *client, in *titled) error {
	submission := runs.Submission{Call: core.Call{Title: in.Title}}
	if err := c.decode(&submission.Request); err != nil {
		return err
	}
	return s.execute(c, submission, plainResult)
}

// execute answers with the result as present shapes it, or with 202 if the client prefers that or the run waits for approval.
func (s *Server) execute(c *client, submission runs.Submission, present func(core.Result) any) error {
	asked := make(chan core.Approval, 1)
	submission.Ask = func(_ context.Context, approval core.Approval, _ bool) time.Duration {
		select {
		case asked <- approval:
		default:
		}
		return time.Until(approval.Expires)
	}
	// The run can outlast the request, and keeps what was decoded from the body.
	c.body.retain()
	submission.KeepFiles, submission.Ended = true, func(result core.Result) {
		c.waitToSend(result)
		c.body.release()
	}
	r, ended, err := c.Start(c.r.Context(), submission)
	if err != nil {
		c.body.release()
		return err
	}
	c.w.Header().Set("Location", "/api/runs/"+r.Info().ID)
	if c.prefersAsync() {
		c.w.Header().Set("Preference-Applied", respondAsync)
		writeJSON(c.w, http.StatusAccepted, jsonType, present(queuedResult(r.Info())))
		return nil
	}
	if c.wantsStream() {
		st := s.openStream(c)
		defer st.close()
		if !st.follow(r) {
			_ = c.Cancel(r, connectionClosed) // nobody is left to tell
		} else if end := <-ended; end.Err != nil {
			st.fail(end.Err)
		} else {
			st.send(event{"result", present(end.Result)})
		}
		return nil
	}
	select {
	case end := <-ended:
		if end.Err != nil {
			return end.Err
		}
		writeJSON(c.w, http.StatusOK, jsonType, present(end.Result))
	case approval := <-asked:
		writeJSON(c.w, http.StatusAccepted, jsonType, present(pendingResult(r.Info().ID, approval)))
	case <-c.r.Context().Done():
		_ = c.Cancel(r, connectionClosed) // nobody is left to tell
	}
	return nil
}

func (c *client) waitToSend(result core.Result) {
	c.waitForResponseMemory(runs.ResultSize(&result))
}

func queuedResult(run runs.Info) core.Result {
	result := core.NewResult(run.ID, run.Language)
	result.Status, result.ExitCode, result.Message = statusQueued, core.ExitDenied, fmt.Sprintf("The run is queued: follow /api/runs/%s.", run.ID)
	return result
}

func pendingResult(runID string, approval core.Approval) core.Result {
	result := core.NewResult(runID, approval.Language)
	result.Status, result.ExitCode = core.StatusPendingApproval, core.ExitDenied
	result.ApprovalID, result.Findings = approval.ID, append(result.Findings, approval.Findings...)
	result.Message = fmt.Sprintf("%s The code runs once a person approves it, in the web console or with `sandbox approvals approve %s`: follow /api/runs/%s.",
		strings.Join(approval.Reasons, " "), approval.ID, runID)
	return result
}
