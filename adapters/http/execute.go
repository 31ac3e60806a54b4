package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sandbox/core"
)

// execution is a call whose answer goes to an HTTP client.
type execution struct {
	call core.Call
	from source
	// present shapes the result.
	present func(core.Result) any
}

func plainResult(result core.Result) any { return result }

func (s *Server) postExecute(c *client, _ *noInput) error {
	var request core.Request
	if err := c.decode(&request); err != nil {
		return err
	}
	return s.execute(c, execution{call: core.Call{Request: request}, present: plainResult})
}

func (s *Server) execute(c *client, e execution) error {
	asked := make(chan core.Approval, 1)
	e.call.Ask = func(_ context.Context, approval core.Approval, _ bool) time.Duration {
		select {
		case asked <- approval:
		default:
		}
		return time.Until(approval.Expires)
	}
	r, ended, err := s.start(c, e.call, e.from)
	if err != nil {
		return err
	}
	c.w.Header().Set("Location", "/api/runs/"+r.id)

	if c.wantsStream() {
		st := s.openStream(c)
		defer st.close()
		if !st.follow(r) {
			_ = s.withdraw(st.ctx, r) // nobody is left to tell
		} else if end := <-ended; end.err != nil {
			st.fail(end.err)
		} else {
			st.send(event{"result", e.present(end.result)})
		}
		return nil
	}
	select {
	case end := <-ended:
		if end.err != nil {
			return end.err
		}
		writeJSON(c.w, http.StatusOK, jsonType, e.present(end.result))
	case approval := <-asked:
		writeJSON(c.w, http.StatusAccepted, jsonType, e.present(pendingResult(r.snapshot(), approval)))
	case <-c.r.Context().Done():
		_ = s.withdraw(c.r.Context(), r) // nobody is left to tell
	}
	return nil
}

func pendingResult(view Run, approval core.Approval) core.Result {
	result := unrun(view, core.StatusPendingApproval, core.ExitDenied, fmt.Sprintf(
		"%s The code runs once a person approves it, in the web console or with `sandbox approvals approve %s`: follow /api/runs/%s.",
		strings.Join(approval.Reasons, " "), approval.ID, view.ID))
	result.ApprovalID, result.Findings = approval.ID, append(result.Findings, approval.Findings...)
	return result
}

// follow sends a run's states and output, and reports whether it saw the run finish.
func (st *stream) follow(r *run) bool {
	var sent Run
	for at := int64(0); st.ctx.Err() == nil; {
		p := r.progress(at)
		finished := p.view.State == stateFinished
		// After the first event, the news that a run has finished comes behind all of its output.
		if p.view != sent && (sent.ID == "" || !finished || p.text == "") {
			sent = p.view
			st.send(event{"run", sent})
		}
		switch at = p.next; {
		case p.text != "":
			st.send(event{p.stream, map[string]string{"text": p.text}})
		case finished:
			return true
		default:
			select {
			case <-p.changed:
			case <-st.ctx.Done():
			}
		}
	}
	return false
}

func (s *Server) getRun(c *client, in *byID) error {
	r, err := s.runs.find(c.caller, in.ID)
	if err != nil {
		return err
	}
	if !c.wantsStream() {
		view, err := c.wholeRun(r)
		if err == nil {
			writeJSON(c.w, http.StatusOK, jsonType, view)
		}
		return err
	}
	st := s.openStream(c)
	defer st.close()
	if !st.follow(r) {
		return nil
	}
	switch view, err := c.wholeRun(r); {
	case err != nil:
		st.fail(err)
	case view.Error != nil:
		st.send(event{"error", view.Error})
	case view.ArtifactID != "":
		st.send(event{"result", artifactResult(*view.Result)})
	default:
		st.send(event{"result", view.Result})
	}
	return nil
}

func (c *client) wholeRun(r *run) (Run, error) {
	view := r.snapshot()
	if view.State == stateFinished && view.Result == nil && view.Error == nil {
		return view, errNoRun(r.id) // it was dropped a moment ago
	}
	return view, c.answer.take(resultSize(view.Result))
}

func (s *Server) listRuns(c *client, _ *noInput) ([]Run, error) {
	return s.runs.list(c.caller), nil
}

func (s *Server) cancelRun(c *client, in *byID) (Run, error) {
	r, err := s.runs.find(c.caller, in.ID)
	if err == nil {
		err = s.withdraw(c.r.Context(), r)
	}
	if err != nil {
		return Run{}, err
	}
	return c.wholeRun(r)
}
