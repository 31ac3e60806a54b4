package mcp

import (
	"context"
	_ "embed"
	"encoding/json"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

//go:embed request.schema.json
var requestSchema []byte

// patience is how long a call waits for an install. Some clients give up on a call after a minute.
const patience = 25 * time.Second

const runDescription = `Run a program in a fresh, isolated box, and get its stdout, stderr, exit code and the files that it made.

- Print what you want to see. Long output keeps only its start and end, so print summaries rather than whole data sets.
- Nothing lasts between calls: no variables, no files. Each program must be complete.
- The box has no network, beyond what an environment grants, and can't see the user's files. Send data in "files" or "stdin", and open it by relative path. "from" copies a file of a folder that the user shared; sandbox_status lists those.
- Files written to the working folder come back if they are small; larger ones are only named.
- Time, memory and disk are limited, and a policy may deny some code, such as eval or starting programs.
- When the status is not "ok", "message" and stderr say why and what to try.`

const checkDescription = `Ask whether run_code would admit a program, without running it. Takes the same arguments, and gives ` +
	`the verdict (allow, ask or deny) with its reasons, any syntax errors, and the sensitive calls found, by line. ` +
	`There is no need to call it before run_code, which makes the same check.`

const statusDescription = `Show what the sandbox can do now: the installed languages and their versions, the policy mode, ` +
	`the limits on time, memory and size, the environments, the user's shared files, and the fix for anything that is missing.`

func (s *Server) addTools() {
	s.addTool(s.runCode, &sdk.Tool{
		Name: "run_code", Description: runDescription, InputSchema: json.RawMessage(requestSchema),
		Annotations: annotations("Run code", false),
	})
	s.addTool(s.checkCode, &sdk.Tool{
		Name: "check_code", Description: checkDescription, InputSchema: json.RawMessage(requestSchema),
		Annotations: annotations("Check code", true),
	})
	s.addTool(s.status, &sdk.Tool{
		Name: "sandbox_status", Description: statusDescription,
		InputSchema: json.RawMessage(`{"type":"object","properties":{},"additionalProperties":false}`),
		Annotations: annotations("Sandbox status", true),
	})
}

func annotations(title string, readOnly bool) *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{
		Title: title, ReadOnlyHint: readOnly, IdempotentHint: readOnly, DestructiveHint: new(false), OpenWorldHint: new(false),
	}
}

// addTool turns a handler's error into a result, because a model reads results and may never see a protocol error.
func (s *Server) addTool(handle func(context.Context, *sdk.CallToolRequest) (reply, error), tool *sdk.Tool) {
	s.protocol.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		answer, err := handle(ctx, request)
		if err != nil {
			answer = reply{text: clip(err.Error(), maxErrorSize), isError: true}
			s.logger.WarnContext(ctx, "call failed", "tool", tool.Name, "error", core.Printable(answer.text))
		}
		return &sdk.CallToolResult{
			Content:           []sdk.Content{&sdk.TextContent{Text: answer.text}},
			StructuredContent: answer.data,
			IsError:           answer.isError,
		}, nil
	})
}

func (s *Server) runCode(ctx context.Context, request *sdk.CallToolRequest) (reply, error) {
	call, err := newCall(request)
	if err != nil {
		return reply{}, err
	}
	call.KeepFiles, call.Patience = true, patience
	result, err := s.service.Run(ctx, call)
	if err != nil {
		return reply{}, err
	}
	return fitResult(result), nil
}

func (s *Server) checkCode(ctx context.Context, request *sdk.CallToolRequest) (reply, error) {
	call, err := newCall(request)
	if err != nil {
		return reply{}, err
	}
	assessment, err := s.service.Check(ctx, call)
	if err != nil {
		return reply{}, err
	}
	return fitAssessment(assessment), nil
}

func (s *Server) status(ctx context.Context, request *sdk.CallToolRequest) (reply, error) {
	if err := decodeArguments(request.Params.Arguments, &struct{}{}, "this tool takes none"); err != nil {
		return reply{}, err
	}
	overview, err := s.service.Overview(ctx)
	if err != nil {
		return reply{}, err
	}
	return fitOverview(overview), nil
}
