package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/runs"
)

const connectionClosed = "The client closed the connection."

func plainResult(result core.Result) any { return result }

func (s *Server) postExecute(c *client, _ *noInput) error {
	var submission runs.Submission
	if err := c.decode(&submission.Request); err != nil {
		return err
	}
	return s.execute(c, submission, plainResult)
}

// execute answers with the result as present shapes it, or with 202 once the run waits for approval.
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

func pendingResult(runID string, approval core.Approval) core.Result {
	result := core.NewResult(runID, approval.Language)
	result.Status, result.ExitCode = core.StatusPendingApproval, core.ExitDenied
	result.ApprovalID, result.Findings = approval.ID, append(result.Findings, approval.Findings...)
	result.Message = fmt.Sprintf("%s The code runs once a person approves it, in the web console or with `sandbox approvals approve %s`: follow /api/runs/%s.",
		strings.Join(approval.Reasons, " "), approval.ID, runID)
	return result
}
