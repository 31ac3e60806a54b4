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

// consultation asks the client's user about one call, through elicitation.
type consultation struct {
	approver core.Approver
	request  *sdk.CallToolRequest
	// mayDecide is false for a caller whose word is not enough.
	mayDecide bool
	// question, once set, is the answer to the call.
	question *sdk.CallToolResult
}

// ask implements [core.Asker]. The state that a client sends back only says which approval its answer is about: it
// counts if this very request leads to that approval.
func (c *consultation) ask(ctx context.Context, approval core.Approval, repeated bool) time.Duration {
	params := c.request.Params
	if answer, ok := params.InputResponses[questionKey].(*sdk.ElicitResult); ok && c.mayDecide && params.RequestState == approval.ID {
		// A dismissed dialog, or a failure to record, leaves the approval pending, and the result says how to go on.
		if answer.Action == "accept" || answer.Action == "decline" {
			_ = c.approver.Decide(ctx, approval.ID, answer.Action == "accept" && answer.Content["approve"] == true, approval.Caller)
		}
		return 0
	}
	if text := approval.Describe(); c.mayDecide && canElicit(c.request) && len(text) <= maxQuestion {
		c.question = &sdk.CallToolResult{RequestState: approval.ID, InputRequests: sdk.InputRequestMap{
			questionKey: &sdk.ElicitParams{Mode: "form", Message: text + "\nRun it?", RequestedSchema: json.RawMessage(answerSchema)},
		}}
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
