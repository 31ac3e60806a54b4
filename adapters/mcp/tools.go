package mcp

import (
	"context"
	_ "embed"
	"encoding/json"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

//go:embed request.schema.json
var requestSchemaJSON []byte

// requestSchema is parsed at first use, so that other commands don't pay for it. It must not be changed.
var requestSchema = sync.OnceValue(func() *jsonschema.Schema {
	schema := new(jsonschema.Schema)
	if err := json.Unmarshal(requestSchemaJSON, schema); err != nil {
		panic(err) // the file is embedded
	}
	schema.PropertyOrder = []string{"language", "code", "session"} // models write the arguments in this order
	return schema
})

// withoutDescriptions edits a schema for a tool whose arguments another tool has described already.
func withoutDescriptions(schema *jsonschema.Schema) {
	if schema != nil {
		schema.Description = ""
		withoutDescriptions(schema.Items)
		for _, property := range schema.Properties {
			withoutDescriptions(property)
		}
	}
}

// patience is how long a call waits for an install. Some clients give up on a call after a minute.
const patience = 25 * time.Second

// A model reads the tools' definitions on every turn, so together they stay within 6 KB.
const runDescription = `Run code in an isolated box, and get its output, plots and files.

- Write as in a notebook. In Python and JavaScript, the last expression's value comes back. Python also has display(), !commands, magics and %pip install. Long output loses its middle.
- Each call gets a fresh box, unless it names a session, which keeps files, mounts, limits, and Python and JavaScript variables.
- Plots come back as images: call plt.show(), or save a PNG or JPEG.
- The box has no network, and none of the user's files or attachments. Send text in files. To read the shared /dir/a.csv, send "mounts": [{"from": "/dir"}].
- For pandas, send "environment": "data", which installs it if need be. For a large file, add memory of 8 times its size and a long timeout.
- Save results in the working folder (a relative path, or /mnt/data). /tmp and ~ are not kept. If a returned file has saved_at, give the user that path, which code can't open. Without it, there is no copy to link to.
- A policy may deny code such as eval. Read message: it says what went wrong and what to try.`

const closeDescription = `Delete a session, with its variables and files, when you are done with it.`

const closeSchema = `{"type":"object","required":["session"],"additionalProperties":false,"properties":{"session":{"type":"string"}}}`

const checkDescription = `Get the policy's verdict on run_code's arguments, without running anything. run_code makes this check itself.`

const statusDescription = `Show the languages, policy mode, limits, environments, shared folders and sessions, and how to fix what is missing.`

func (s *Server) addTools() {
	s.addTool(s.runCode, &sdk.Tool{
		Name: "run_code", Description: runDescription, InputSchema: requestSchema(),
		Annotations: annotations("Run code", false),
	})
	s.addTool(s.checkCode, &sdk.Tool{
		Name: "check_code", Description: checkDescription, InputSchema: requestSchema(),
		Annotations: annotations("Check code", true),
	})
	s.addTool(s.status, &sdk.Tool{
		Name: "sandbox_status", Description: statusDescription,
		InputSchema: json.RawMessage(`{"type":"object","properties":{},"additionalProperties":false}`),
		Annotations: annotations("Sandbox status", true),
	})
	closing := annotations("Close session", false)
	closing.DestructiveHint = new(true)
	s.addTool(s.closeSession, &sdk.Tool{
		Name: "close_session", Description: closeDescription, InputSchema: json.RawMessage(closeSchema), Annotations: closing,
	})
	s.addApplyTool()
}

func annotations(title string, readOnly bool) *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{
		Title: title, ReadOnlyHint: readOnly, IdempotentHint: readOnly, DestructiveHint: new(false), OpenWorldHint: new(false),
	}
}

// addTool turns a handler's error into a result, because a model reads results and may never see a protocol error.
func (s *Server) addTool(handle func(context.Context, *sdk.CallToolRequest) (reply, error), tool *sdk.Tool) {
	s.protocol.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		// Only the tools that change a session have an order.
		ctx, leave := s.arrivals.enter(ctx, request, !tool.Annotations.ReadOnlyHint)
		defer leave()
		answer, err := handle(ctx, request)
		if err != nil {
			answer = reply{text: clip(err.Error(), maxErrorSize), isError: true}
			s.logger.WarnContext(ctx, "call failed", "tool", tool.Name, "error", core.Printable(answer.text))
		}
		return answer.toolResult(), nil
	})
}

func (s *Server) runCode(ctx context.Context, request *sdk.CallToolRequest) (reply, error) {
	call, err := newCall(request)
	if err != nil {
		return reply{}, err
	}
	call.KeepFiles, call.LastValue, call.Patience = true, true, patience
	output, err := s.openOutput()
	if err != nil {
		return reply{}, err
	}
	if output != nil {
		defer output.Close()
		call.Sink = output
	}
	defer reportProgress(ctx, request, &call)()
	person := &elicitation{request: request, mayDecide: s.mayApprove != nil && s.mayApprove(ctx)}
	person.attach(&call)
	result, err := s.service.Run(ctx, call)
	if err != nil {
		return reply{}, err
	}
	if result.Status == core.StatusPendingApproval && person.question != nil {
		return reply{question: person.question}, nil
	}
	result.CompileOutput = "" // stderr has it too
	delivered := s.deliver(result, output)
	s.addChanges(ctx, &delivered, call.Caller)
	return fitResult(delivered), nil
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
	sessions, err := s.service.Sessions(ctx, callerOf(request))
	if err != nil {
		return reply{}, err
	}
	return fitStatus(overview, sessions), nil
}

func (s *Server) closeSession(ctx context.Context, request *sdk.CallToolRequest) (reply, error) {
	var arguments struct {
		Session string `json:"session"`
	}
	if err := decodeArguments(request.Params.Arguments, &arguments, "the one argument is session"); err != nil {
		return reply{}, err
	}
	if err := s.service.CloseSession(ctx, callerOf(request), arguments.Session); err != nil {
		return reply{}, err
	}
	return reply{
		text: "The session " + arguments.Session + " is closed: its variables and files are gone.\n",
		data: encode(map[string]string{"closed": arguments.Session}),
	}, nil
}
