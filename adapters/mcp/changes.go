package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

const (
	applyTool        = "apply_changes"
	applyDescription = `Write a run's changes to the user's folder. The user may be asked first.`
	applySchema      = `{"type":"object","required":["id"],"additionalProperties":false,` +
		`"properties":{"id":{"type":"string","description":"The latest changes_id."}}}`
	// maxListedChanges is plenty for a model to see what kind of thing happened.
	maxListedChanges = 40
)

func (s *Server) addApplyTool() {
	if _, ok := s.service.(core.ChangeService); !ok || s.mayApply == nil {
		return
	}
	applying := annotations("Apply changes", false)
	applying.DestructiveHint = new(true)
	s.addTool(s.applyChanges, &sdk.Tool{Name: applyTool, Description: applyDescription, InputSchema: json.RawMessage(applySchema), Annotations: applying})
}

func (s *Server) applyChanges(ctx context.Context, request *sdk.CallToolRequest) (reply, error) {
	var arguments struct {
		ID string `json:"id"`
	}
	if err := decodeArguments(request.Params.Arguments, &arguments, "the one argument is id"); err != nil {
		return reply{}, err
	}
	var asking core.Call
	person := &elicitation{request: request, mayDecide: s.mayApprove != nil && s.mayApprove(ctx)}
	person.attach(&asking)
	result, err := s.service.(core.ChangeService).ApplyChanges(ctx, core.ChangeCall{
		ID: strings.TrimSpace(arguments.ID), Caller: callerOf(request), Ask: asking.Ask, Prompt: asking.Prompt, Dialog: asking.Dialog, Answer: asking.Answer,
	})
	if err != nil {
		return reply{}, err
	}
	if result.Status == core.StatusPendingApproval && person.question != nil {
		return reply{question: person.question}, nil
	}
	return applyReply(result), nil
}

func applyReply(result core.ApplyResult) reply {
	cut := struct {
		core.ApplyResult
		MoreChanges int `json:"more_changes,omitempty"`
	}{ApplyResult: result}
	cut.Message = clip(result.Message, maxErrorSize/3)
	cut.Applied, cut.Protected = fitChanges(result.Applied, maxErrorSize/4), fitChanges(result.Protected, maxErrorSize/4)
	cut.MoreChanges = len(result.Applied) - len(cut.Applied) + len(result.Protected) - len(cut.Protected)
	var text strings.Builder
	fmt.Fprintf(&text, "status: %s\n%s\n", cut.Status, cut.Message)
	writeChanges(&text, cut.Applied, len(result.Applied)-len(cut.Applied))
	return reply{text: text.String(), data: encode(cut), isError: result.Status != core.StatusOK}
}

func fitChanges(changes []core.Change, room int) []core.Change {
	return changes[:largest(min(len(changes), maxListedChanges), func(n int) bool { return jsonSize(changes[:n]) <= room })]
}

func writeChanges(text *strings.Builder, changes []core.Change, more int) {
	for _, change := range changes {
		fmt.Fprintf(text, "%s: %q\n", change.Kind, change.Path)
	}
	if more > 0 {
		fmt.Fprintf(text, "and %d more changes\n", more)
	}
}

// addChanges cuts a result's list of changes, and adds the start of their diff. Each gets a tenth of the result.
func (s *Server) addChanges(ctx context.Context, d *delivery, caller core.Caller) {
	service, ok := s.service.(core.ChangeService)
	if d.ChangesID == "" || !ok {
		return
	}
	all, room := d.Changes, d.limit()/10
	d.Changes = fitChanges(all, room)
	d.MoreChanges = len(all) - len(d.Changes)
	note := fmt.Sprintf("Changed in the box, but not yet in the user's folder: %s.", core.CountChanges(all))
	if s.mayApply != nil && s.mayApply(ctx) && !d.OnlyUserApplies {
		note += fmt.Sprintf(` To write them there, call %s with {"id": %q}.`, applyTool, d.ChangesID)
	}
	diff, partial, err := core.PreviewDiff(core.Size(room), func(w io.Writer) error {
		return service.DiffChanges(ctx, core.ChangeCall{ID: d.ChangesID, Caller: caller}, w)
	})
	if d.Diff = clip(diff, room+room/4); partial || err != nil || d.Diff != diff {
		note += fmt.Sprintf(" The diff is not shown whole: the user can read it with `sandbox changes show %s`.", d.ChangesID)
	}
	d.addNote(note)
}
