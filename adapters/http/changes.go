package httpapi

import (
	"context"
	"io"
	"net/http"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

func (r router) handleChanges() {
	const admin, ok = core.RoleAdmin, http.StatusOK
	handleJSON(r, ok, r.op("GET /api/changes", "listChanges", "List change sets, the newest first", admin), listChanges)
	handleJSON(r, ok, r.op("GET /api/changes/{id}", "getChanges", "Get a change set, with the start of its diff", admin), getChanges)
	handle(r, r.op("GET /api/changes/{id}/diff", "getChangesDiff", "Get a change set's whole diff, which git apply takes", admin).returns(ok, ""), getDiff)
	handle(r, r.op("POST /api/changes/{id}/apply", "applyChanges", "Write a change set to the host's folders", admin).
		returns(ok, core.ApplyResult{}).returns(http.StatusAccepted, core.ApplyResult{}), applyChanges)
	handle(r, r.op("DELETE /api/changes/{id}", "discardChanges", "Discard a change set", admin).returns(http.StatusNoContent, nil), discardChanges)
}

// ReviewedChanges is a change set with as much of its diff as suits a person.
type ReviewedChanges struct {
	core.ChangeSet
	Diff        string `json:"diff" doc:"Valid UTF-8, without the content of binary files"`
	PartialDiff bool   `json:"partial_diff"`
}

const maxInlineDiff = 256 * core.KiB

func listChanges(c *client, _ *noInput) ([]core.ChangeSet, error) {
	return c.ChangeSets(c.r.Context(), core.ChangeCall{})
}

func getChanges(c *client, in *byID) (reviewed ReviewedChanges, err error) {
	ctx, call := c.r.Context(), core.ChangeCall{ID: in.ID}
	if err = c.reserveResponseMemory(int(maxInlineDiff)); err != nil {
		return reviewed, err
	}
	if reviewed.ChangeSet, err = c.ChangeSet(ctx, call); err != nil {
		return reviewed, err
	}
	reviewed.Diff, reviewed.PartialDiff, err = core.PreviewDiff(maxInlineDiff, func(w io.Writer) error { return c.DiffChanges(ctx, call, w) })
	return reviewed, err
}

func getDiff(c *client, in *byID) error {
	ctx, call := c.r.Context(), core.ChangeCall{ID: in.ID}
	if _, err := c.ChangeSet(ctx, call); err != nil {
		return err
	}
	compat.ServeAsData(c.w.Header(), "text/plain; charset=utf-8")
	if c.DiffChanges(ctx, call, c.w) != nil {
		// Only a broken connection can tell the client that the response is incomplete.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func applyChanges(c *client, in *byID) error {
	result, err := c.ApplyChanges(c.r.Context(), core.ChangeCall{ID: in.ID})
	if err != nil {
		return err
	}
	status := http.StatusOK
	if result.Status == core.StatusPendingApproval {
		status = http.StatusAccepted
	}
	writeJSON(c.w, status, jsonType, result)
	return nil
}

func discardChanges(c *client, in *byID) error {
	return c.noContent(c.DiscardChanges(c.r.Context(), core.ChangeCall{ID: in.ID}))
}

// MayApply reports whether the request that ctx belongs to has a token that may use change sets.
func MayApply(ctx context.Context) bool { return clientOf(ctx).Token().May(core.RoleAdmin) }

var _ core.ChangeService = requestService{}

func (requestService) ChangeSets(ctx context.Context, call core.ChangeCall) ([]core.ChangeSet, error) {
	return clientOf(ctx).ChangeSets(ctx, call)
}

func (requestService) ChangeSet(ctx context.Context, call core.ChangeCall) (core.ChangeSet, error) {
	return clientOf(ctx).ChangeSet(ctx, call)
}

func (requestService) DiffChanges(ctx context.Context, call core.ChangeCall, w io.Writer) error {
	return clientOf(ctx).DiffChanges(ctx, call, w)
}

func (requestService) ApplyChanges(ctx context.Context, call core.ChangeCall) (core.ApplyResult, error) {
	c := clientOf(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.r.Context(), cancel)()
	return c.ApplyChanges(ctx, call)
}

func (requestService) DiscardChanges(ctx context.Context, call core.ChangeCall) error {
	return clientOf(ctx).DiscardChanges(ctx, call)
}
