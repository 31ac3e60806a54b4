package httpapi

import (
	"net/http"
	"time"

	"sandbox/core"
	"sandbox/core/runs"
)

// Run describes a run to a client.
type Run struct {
	ID         string       `json:"id"`
	State      string       `json:"state" enum:"queued,pending_approval,running,finished"`
	Language   string       `json:"language"`
	Title      string       `json:"title,omitempty"`
	Excerpt    string       `json:"excerpt,omitempty" doc:"A line of the code"`
	Session    string       `json:"session,omitempty"`
	Inputs     string       `json:"inputs,omitempty" doc:"A short description of stdin, arguments, files and cases"`
	Installing string       `json:"installing,omitempty" doc:"The packages that the run is waiting for"`
	Memory     core.Size    `json:"memory_bytes,omitempty" doc:"The memory limit, once the run has been admitted"`
	ArtifactID string       `json:"artifact_id,omitempty"`
	ApprovalID string       `json:"approval_id,omitempty"`
	Created    time.Time    `json:"created_at"`
	Status     core.Status  `json:"status,omitempty" doc:"The result's status, or failed for an error"`
	Result     *core.Result `json:"result,omitempty"`
	Error      *Problem     `json:"error,omitempty"`
}

func runOf(info runs.Info) Run {
	run := Run{
		ID: info.ID, State: string(info.State), Language: info.Language, Title: info.Title,
		ArtifactID: info.ArtifactID, ApprovalID: info.ApprovalID, Created: info.Created, Status: info.Status,
		Excerpt: info.Excerpt, Session: info.Session, Inputs: info.Inputs, Installing: info.Installing, Memory: info.MemoryLimit,
	}
	if info.Err != nil {
		run.Error = asProblem(info.Err)
	}
	return run
}

// follow sends a run's states and output, and reports whether it saw the run finish.
func (st *stream) follow(r *runs.Run) bool {
	return r.Follow(st.ctx,
		func(info runs.Info) { st.send(event{"run", runOf(info)}) },
		func(stream, text string) { st.send(event{stream, map[string]string{"text": text}}) })
}

func (s *Server) getRun(c *client, in *byID) error {
	r, err := c.Find(in.ID)
	if err != nil {
		return err
	}
	if !c.wantsStream() {
		run, err := c.runWithResult(r)
		if err == nil {
			writeJSON(c.w, http.StatusOK, jsonType, run)
		}
		return err
	}
	st := s.openStream(c)
	defer st.close()
	if !st.follow(r) {
		return nil
	}
	switch run, err := c.runWithResult(r); {
	case err != nil:
		st.fail(err)
	case run.Error != nil:
		st.send(event{"error", run.Error})
	case run.ArtifactID != "":
		st.send(event{"result", artifactResult(*run.Result)})
	default:
		st.send(event{"result", run.Result})
	}
	return nil
}

func (c *client) runWithResult(r *runs.Run) (Run, error) {
	info, result, err := r.Snapshot()
	if err != nil {
		return Run{}, err
	}
	run := runOf(info)
	run.Result = result
	return run, c.reserveResponseMemory(runs.ResultSize(result))
}

func getRunSource(c *client, in *byID) (runs.Source, error) {
	r, err := c.Find(in.ID)
	if err != nil {
		return runs.Source{}, err
	}
	source := r.Source()
	return source, c.reserveResponseMemory(len(source.Code))
}

func listRuns(c *client, _ *noInput) ([]Run, error) {
	all := []Run{}
	for _, info := range c.List() {
		all = append(all, runOf(info))
	}
	return all, nil
}

func cancelRun(c *client, in *byID) (Run, error) {
	r, err := c.Find(in.ID)
	if err != nil {
		return Run{}, err
	}
	if err := c.Cancel(r, core.CancelledMessage); err != nil {
		return Run{}, err
	}
	return c.runWithResult(r)
}
