package runs

import (
	"context"
	"errors"
	"fmt"

	"sandbox/core"
)

const artifactChanged = "The artifact was changed or deleted before its code ran."

// ListArtifacts gives a page of the caller's artifacts, and how many match in all.
func (c *Client) ListArtifacts(ctx context.Context, query core.ArtifactQuery) (page []core.Artifact, total int, err error) {
	list := func() ([]core.Artifact, error) {
		page, total, err = c.manager.options.Artifacts.List(ctx, c.caller, query)
		return page, err
	}
	if query.Search == "" {
		page, err = list()
	} else {
		// A search reads all of the caller's content, so it waits its turn like other costly work.
		page, err = inTurn(ctx, c, list)
	}
	return page, total, c.Redact(err)
}

// Artifact gives one of the caller's artifacts.
func (c *Client) Artifact(ctx context.Context, id string) (core.Artifact, error) {
	artifact, err := c.manager.options.Artifacts.Get(ctx, c.caller, id)
	return artifact, c.Redact(err)
}

// CreateArtifact stores an artifact as the caller's.
func (c *Client) CreateArtifact(ctx context.Context, artifact core.Artifact) (core.Artifact, error) {
	artifact, err := c.manager.options.Artifacts.Create(ctx, c.caller, artifact)
	return artifact, c.artifactChanged(artifact.ID, err)
}

// UpdateArtifact changes an artifact, and cancels the runs of its old text that have not started.
func (c *Client) UpdateArtifact(ctx context.Context, id string, change func(*core.Artifact)) (core.Artifact, error) {
	artifact, err := c.manager.options.Artifacts.Update(ctx, c.caller, id, func(a *core.Artifact) error {
		change(a)
		return nil
	})
	return artifact, c.artifactChanged(id, err)
}

// DeleteArtifact deletes an artifact, and cancels its runs that have not started.
func (c *Client) DeleteArtifact(ctx context.Context, id string) error {
	return c.artifactChanged(id, c.manager.options.Artifacts.Delete(ctx, c.caller, id))
}

func (c *Client) artifactChanged(id string, err error) error {
	if err != nil {
		return c.Redact(err)
	}
	c.manager.events.publish(c.caller, Event{Kind: ArtifactsChanged})
	for _, r := range c.manager.registry.matching(func(r *Run) bool { return r.owner == c.caller }) {
		if info := r.Info(); info.ArtifactID == id && (info.State == Queued || info.State == Pending) {
			err = errors.Join(err, c.Cancel(r, artifactChanged))
		}
	}
	return err
}

// FromArtifact gives the submission that runs an artifact with the request's other fields. Revision 0 is the latest.
func (c *Client) FromArtifact(ctx context.Context, id string, revision int, request core.Request) (Submission, error) {
	artifact, err := c.Artifact(ctx, id)
	switch {
	case err != nil:
		return Submission{}, err
	case artifact.Type != core.ArtifactCode:
		return Submission{}, core.Errorf(core.ErrBadRequest, "the artifact's type is %q, and only code can be executed: change its artifact_type to code", artifact.Type)
	case revision != 0 && revision != artifact.Revision:
		return Submission{}, core.Errorf(core.ErrConflict, "the artifact has changed since revision %d: look at revision %d, and confirm that one", revision, artifact.Revision)
	}
	request.Language, request.Code = artifact.Language, artifact.Content
	call := core.Call{Request: request, Title: artifact.Title, Origin: fmt.Sprintf("artifact %s, revision %d", artifact.ID, artifact.Revision)}
	return Submission{Call: call, artifactID: artifact.ID, revision: artifact.Revision}, nil
}
