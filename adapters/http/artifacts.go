package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"sandbox/core"
)

const defaultArtifactTimeout = 10

// ArtifactDraft is a whole artifact as a client sends it.
type ArtifactDraft struct {
	Title    string `json:"title"`
	Type     string `json:"artifact_type,omitempty" default:"code"`
	Language string `json:"language,omitempty"`
	Content  string `json:"content"`
}

func (d ArtifactDraft) applyTo(a *core.Artifact) {
	a.Title, a.Type, a.Language, a.Content = d.Title, cmp.Or(d.Type, core.ArtifactCode), d.Language, d.Content
}

// ArtifactPatch has the fields to change.
type ArtifactPatch struct {
	Title    *string `json:"title,omitempty"`
	Type     *string `json:"artifact_type,omitempty"`
	Language *string `json:"language,omitempty"`
	Content  *string `json:"content,omitempty"`
}

func (p ArtifactPatch) applyTo(a *core.Artifact) {
	a.Title, a.Type = *cmp.Or(p.Title, &a.Title), *cmp.Or(p.Type, &a.Type)
	a.Language, a.Content = *cmp.Or(p.Language, &a.Language), *cmp.Or(p.Content, &a.Content)
}

// ArtifactPage is part of a list.
type ArtifactPage struct {
	Artifacts []core.Artifact `json:"artifacts" doc:"Without their content, the last changed first"`
	Total     int             `json:"total"`
}

// ArtifactExecution is what a client may add to an artifact to run it.
type ArtifactExecution struct {
	Timeout     float64  `json:"timeout,omitempty" default:"10" doc:"Seconds"`
	Revision    int      `json:"revision,omitempty" doc:"The revision that the person confirmed"`
	Stdin       string   `json:"stdin,omitempty"`
	Args        []string `json:"args,omitempty"`
	Environment string   `json:"environment,omitempty"`
	Session     string   `json:"session,omitempty"`
}

// ArtifactResult is a result with a summary for a page to show.
type ArtifactResult struct {
	core.Result
	Success       bool    `json:"success"`
	Output        string  `json:"output" doc:"Stdout"`
	Error         string  `json:"error" doc:"Stderr, and the message of a run that did not end by itself"`
	ExecutionTime float64 `json:"execution_time" doc:"Seconds"`
	ReturnCode    int     `json:"return_code"`
}

func artifactResult(r core.Result) any {
	a := ArtifactResult{
		Result: r, Success: r.Status == core.StatusOK, Output: r.Stdout, Error: r.Stderr,
		ExecutionTime: float64(r.DurationMS) / 1000, ReturnCode: r.ExitCode,
	}
	switch {
	case a.Success:
	case r.Stderr == "":
		a.Error = r.Message
	case r.Status != core.StatusError && r.Status != core.StatusCompileError:
		a.Error += "\n" + r.Message
	}
	return a
}

type artifactQuery struct {
	Search   string `query:"q" doc:"Text in the title or the content, in any letter case"`
	Type     string `query:"artifact_type"`
	Language string `query:"language"`
	Limit    int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Offset   int    `query:"offset" minimum:"0"`
}

func (s *Server) listArtifacts(c *client, in *artifactQuery) (page ArtifactPage, err error) {
	page.Artifacts, page.Total, err = s.options.Artifacts.List(c.r.Context(), c.caller, core.ArtifactQuery(*in))
	return page, err
}

func (s *Server) createArtifact(c *client, _ *noInput) (artifact core.Artifact, err error) {
	var draft ArtifactDraft
	if err := c.decode(&draft); err != nil {
		return artifact, err
	}
	draft.applyTo(&artifact)
	if artifact, err = s.options.Artifacts.Create(c.r.Context(), c.caller, artifact); err != nil {
		return artifact, err
	}
	c.w.Header().Set("Location", "/api/artifacts/"+artifact.ID)
	return artifact, s.artifactChanged(c, artifact.ID)
}

func (s *Server) getArtifact(c *client, in *byID) (core.Artifact, error) {
	artifact, err := s.options.Artifacts.Get(c.r.Context(), c.caller, in.ID)
	if err == nil {
		err = c.answer.take(len(artifact.Content))
	}
	return artifact, err
}

func editArtifact[Edit interface{ applyTo(*core.Artifact) }](s *Server) func(*client, *byID) (core.Artifact, error) {
	return func(c *client, in *byID) (core.Artifact, error) {
		var edit Edit
		if err := c.decode(&edit); err != nil {
			return core.Artifact{}, err
		}
		artifact, err := s.options.Artifacts.Update(c.r.Context(), c.caller, in.ID, func(a *core.Artifact) error {
			edit.applyTo(a)
			return nil
		})
		if err != nil {
			return artifact, err
		}
		c.answer.await(c.r.Context(), len(artifact.Content))
		return artifact, s.artifactChanged(c, in.ID)
	}
}

func (s *Server) deleteArtifact(c *client, in *byID) error {
	if err := s.options.Artifacts.Delete(c.r.Context(), c.caller, in.ID); err != nil {
		return err
	}
	return c.noContent(s.artifactChanged(c, in.ID))
}

// artifactChanged withdraws the runs of the old text that have not started.
func (s *Server) artifactChanged(c *client, id string) error {
	s.events.publish(c.caller, event{"artifacts", struct{}{}})
	var err error
	for _, r := range s.runs.matching(func(r *run) bool { return r.owner == c.caller }) {
		if view := r.snapshot(); view.ArtifactID == id && (view.State == stateQueued || view.State == statePending) {
			err = errors.Join(err, s.withdraw(c.r.Context(), r))
		}
	}
	return err
}

func (s *Server) executeArtifact(c *client, in *byID) error {
	var with ArtifactExecution
	if err := c.decode(&with); err != nil {
		return err
	}
	artifact, err := s.runnableArtifact(c, in.ID, with.Revision)
	if err != nil {
		return err
	}
	request := core.Request{
		Language: artifact.Language, Code: artifact.Content, Timeout: cmp.Or(with.Timeout, defaultArtifactTimeout),
		Stdin: with.Stdin, Args: with.Args, Environment: with.Environment, Session: with.Session,
	}
	return s.execute(c, execution{
		call: core.Call{Request: request, Title: artifact.Title, Origin: fmt.Sprintf("artifact %s, revision %d", artifact.ID, artifact.Revision)},
		from: source{artifact.ID, artifact.Revision}, present: artifactResult,
	})
}

// runnableArtifact takes revision 0 for the latest.
func (s *Server) runnableArtifact(c *client, id string, revision int) (core.Artifact, error) {
	artifact, err := s.options.Artifacts.Get(c.r.Context(), c.caller, id)
	switch {
	case err != nil:
		return artifact, err
	case artifact.Type != core.ArtifactCode:
		return artifact, problem(http.StatusBadRequest, "the artifact's type is %q, and only code can be executed: change its artifact_type to code", artifact.Type)
	case revision != 0 && revision != artifact.Revision:
		return artifact, problem(http.StatusConflict, "the artifact has changed since revision %d: look at revision %d, and confirm that one", revision, artifact.Revision)
	}
	// The content stays in memory while its run waits, as a body would.
	return artifact, c.body.cover(c.body.cost + core.Size(len(artifact.Content)))
}
