package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

const (
	questionKey = "approval"
	// maxQuestion is what a dialog can show. A longer request is approved where all of it can be read.
	maxQuestion = 12_000
)

const answerSchema = `{"type":"object","required":["approve"],"properties":{"approve":{"type":"boolean","title":%q,"default":false}}}`

// firstRoundTripProtocol is the revision from which a server can't call a client. It ends the call with a question instead,
// and the client calls again with the answer.
const firstRoundTripProtocol = "2026-07-28"

// elicitation asks the client's user about one call.
type elicitation struct {
	request *sdk.CallToolRequest
	// mayDecide is false for a caller who may not approve.
	mayDecide bool
	// asked is true once the person has seen a dialog.
	asked bool
	// question, once set, is the answer to the call.
	question *sdk.CallToolResult
}

// attach sets how the call asks for an approval.
func (e *elicitation) attach(call *core.Call) {
	call.Ask = e.ask
	if !e.mayDecide {
		return
	}
	// The state that a client sends back only says which approval its answer is about. The engine checks that this very
	// request leads to it.
	if response, ok := e.request.Params.InputResponses[questionKey].(*sdk.ElicitResult); ok {
		approve, answered := readAnswer(response)
		call.Answer = &core.Answer{ApprovalID: e.request.Params.RequestState, Approve: approve, Dismissed: !answered}
	}
	switch {
	case !canElicit(e.request):
	case e.request.ProtocolVersion() < firstRoundTripProtocol:
		call.Prompt = e.prompt
	default:
		call.Dialog = func(approval core.Approval) bool { return dialogFor(approval) != nil }
	}
}

func readAnswer(response *sdk.ElicitResult) (approve, answered bool) {
	return response.Action == "accept" && response.Content["approve"] == true, response.Action == "accept" || response.Action == "decline"
}

// dialogFor gives nil for a request that is too long. A long diff is cut, and the text then says where to read the rest.
func dialogFor(approval core.Approval) *sdk.ElicitParams {
	text, label := approval.Describe(), "Run this code"
	if approval.Changes != nil {
		label = "Apply these changes"
		shortened := func(n int) string { return approval.Shortened(maxListedChanges, core.Size(n)).Describe() }
		if len(text) > maxQuestion {
			text = shortened(largest(maxQuestion, func(n int) bool { return len(shortened(n)) <= maxQuestion }))
		}
	}
	if len(text) > maxQuestion {
		return nil
	}
	return &sdk.ElicitParams{Mode: "form", Message: text + "\n" + approval.Question(), RequestedSchema: json.RawMessage(fmt.Sprintf(answerSchema, label))}
}

// prompt implements [core.Prompter]. If the dialog fails, the approval stays pending and the result says how to go on.
func (e *elicitation) prompt(ctx context.Context, approval core.Approval) (approve, answered bool) {
	dialog := dialogFor(approval)
	if e.asked = dialog != nil; !e.asked {
		return false, false
	}
	response, err := e.request.Session.Elicit(ctx, dialog)
	if err != nil {
		return false, false
	}
	return readAnswer(response)
}

// ask implements [core.Asker].
func (e *elicitation) ask(_ context.Context, approval core.Approval, repeated bool) time.Duration {
	if e.asked || e.mayDecide && e.request.Params.RequestState == approval.ID {
		return 0
	}
	if dialog := dialogFor(approval); dialog != nil && e.mayDecide && canElicit(e.request) {
		e.question = &sdk.CallToolResult{RequestState: approval.ID, InputRequests: sdk.InputRequestMap{questionKey: dialog}}
		return 0
	}
	// The first answer comes at once, so that the model can tell the person. A second call waits for them.
	if repeated {
		return patience
	}
	return 0
}

func canElicit(request *sdk.CallToolRequest) bool {
	capabilities := request.ClientCapabilities()
	if capabilities == nil || capabilities.Elicitation == nil {
		return false
	}
	return capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil
}
