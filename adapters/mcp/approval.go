package mcp

import (
	"context"
	"encoding/json"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

const (
	questionKey = "approval"
	// maxQuestion is what a dialog can show. A longer request is approved where all of it can be read.
	maxQuestion = 12_000
)

const answerSchema = `{"type":"object","required":["approve"],"properties":{"approve":{"type":"boolean","title":"Run this code","default":false}}}`

// elicitation asks the client's user about one call.
type elicitation struct {
	request *sdk.CallToolRequest
	// mayDecide is false for a caller whose word is not enough.
	mayDecide bool
	// question, once set, is the answer to the call.
	question *sdk.CallToolResult
}

// response is nil unless the call comes back from a dialog.
func (e *elicitation) response() *sdk.ElicitResult {
	response, _ := e.request.Params.InputResponses[questionKey].(*sdk.ElicitResult)
	return response
}

// answer is nil for a dismissed dialog too, which leaves the approval pending. The state that a client sends back only
// says which approval its answer is about: the engine checks that this very request leads to it.
func (e *elicitation) answer() *core.Answer {
	response := e.response()
	if !e.mayDecide || response == nil || (response.Action != "accept" && response.Action != "decline") {
		return nil
	}
	return &core.Answer{ApprovalID: e.request.Params.RequestState, Approve: response.Action == "accept" && response.Content["approve"] == true}
}

// ask implements [core.Asker].
func (e *elicitation) ask(ctx context.Context, approval core.Approval, repeated bool) time.Duration {
	if e.mayDecide && e.response() != nil && e.request.Params.RequestState == approval.ID {
		return 0
	}
	if text := approval.Describe(); e.mayDecide && canElicit(e.request) && len(text) <= maxQuestion {
		e.question = &sdk.CallToolResult{RequestState: approval.ID, InputRequests: sdk.InputRequestMap{
			questionKey: &sdk.ElicitParams{Mode: "form", Message: text + "\nRun it?", RequestedSchema: json.RawMessage(answerSchema)},
		}}
		if asked, ok := ctx.Value(askedKey{}).(*core.Approval); ok {
			*asked = approval
		}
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

type askedKey struct{}

// withdrawOnCancel covers older protocols, in which the SDK keeps a call open during its dialog, outside the service.
func (s *Server) withdrawOnCancel(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		var asked core.Approval
		result, err := next(context.WithValue(ctx, askedKey{}, &asked), method, request)
		if withdrawer, ok := s.service.(core.Withdrawer); ok && asked.ID != "" && err != nil && ctx.Err() != nil {
			why := core.Cancellation{By: asked.Caller, Reason: "The run was cancelled."}
			if err := withdrawer.Withdraw(context.WithoutCancel(ctx), asked.ID, why); err != nil {
				s.logger.Warn("approval not withdrawn", "id", asked.ID, "error", err)
			}
		}
		return result, err
	}
}
