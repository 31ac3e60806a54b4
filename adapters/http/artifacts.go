package httpapi

import (
	"cmp"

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
	LastValue   bool     `json:"last_value,omitempty" doc:"Asks for the value of the last expression"`
	Stdin       string   `json:"stdin,omitempty"`
	Args        []string `json:"args,omitempty"`
	Environment string   `json:"environment,omitempty"`
	Session     string   `json:"session,omitempty"`

	Packages []string           `json:"packages,omitempty"`
	Memory   core.RequestedSize `json:"memory,omitempty"`
	Files    []core.File        `json:"files,omitempty"`
	Cases    []core.Case        `json:"cases,omitzero"`
	Mounts   []core.Mount       `json:"mounts,omitzero"`
	Workdir  string             `json:"workdir,omitempty"`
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
	Search   string `query:"q" doc:"Words in the title or the content, in any order and letter case"`
	Type     string `query:"artifact_type"`
	Language string `query:"language"`
	Limit    int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Offset   int    `query:"offset" minimum:"0"`
}

func listArtifacts(c *client, in *artifactQuery) (page ArtifactPage, err error) {
	page.Artifacts, page.Total, err = c.ListArtifacts(c.r.Context(), core.ArtifactQuery(*in))
	return page, err
}

type creation struct {
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"If an artifact was created with this key, it is returned and no other is made"`
}

func createArtifact(c *client, in *creation) (artifact core.Artifact, err error) {
	var draft ArtifactDraft
	if err := c.decode(&draft); err != nil {
		return artifact, err
	}
	draft.applyTo(&artifact)
	artifact.IdempotencyKey = in.Key
	if artifact, err = c.CreateArtifact(c.r.Context(), artifact); err == nil {
		c.waitForResponseMemory(len(artifact.Content))
		c.w.Header().Set("Location", "/api/artifacts/"+artifact.ID)
	}
	return artifact, err
}

func getArtifact(c *client, in *byID) (core.Artifact, error) {
	artifact, err := c.Artifact(c.r.Context(), in.ID)
	if err == nil {
		err = c.reserveResponseMemory(len(artifact.Content))
	}
	return artifact, err
}

func editArtifact[Edit interface{ applyTo(*core.Artifact) }](c *client, in *byID) (core.Artifact, error) {
	var edit Edit
	if err := c.decode(&edit); err != nil {
		return core.Artifact{}, err
	}
	artifact, err := c.UpdateArtifact(c.r.Context(), in.ID, edit.applyTo)
	if err == nil {
		c.waitForResponseMemory(len(artifact.Content))
	}
	return artifact, err
}

func deleteArtifact(c *client, in *byID) error {
	return c.noContent(c.DeleteArtifact(c.r.Context(), in.ID))
}

func (s *Server) executeArtifact(c *client, in *byID) error {
	var with ArtifactExecution
	if err := c.decode(&with); err != nil {
		return err
	}
	submission, err := c.FromArtifact(c.r.Context(), in.ID, with.Revision, core.Request{
		Timeout: cmp.Or(with.Timeout, defaultArtifactTimeout), Stdin: with.Stdin, Args: with.Args, Environment: with.Environment, Session: with.Session,
		LastValue: with.LastValue, Packages: with.Packages, MemoryLimit: with.Memory, Cases: with.Cases, Mounts: with.Mounts, Workdir: with.Workdir,
		Files: with.Files,
	})
	if err != nil {
		return err
	}
	// The content stays in memory while its run waits, as a body would.
	if err := c.body.charge(c.body.cost + core.Size(len(submission.Code))); err != nil {
		return err
	}
	return s.execute(c, submission, artifactResult)
}
