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

// patience is how long a call waits for an install. Some clients give up on a call after a minute.
const patience = 25 * time.Second

const runDescription = `Run a program in an isolated box, and get its stdout, stderr, exit code, plots and the files that it made.

- Print what you want to see. Long output keeps only its start and end, so print summaries.
- Without "session", each call gets a fresh box, so the program must be complete.
- For work in steps, give "session" a name. Its calls share files, mounts and limits, and in Python, JavaScript and TypeScript variables too; the last expression's value comes back in "outputs", as in a notebook. If "variables_lost" is set, define them again: the files are still there. Use close_session when you are done.
- Plots come back as images: call plt.show(), or save a PNG or JPEG file. SVG is not shown.
- The box has no network, beyond what an environment grants. Of the user's files it sees only the shared folders that you mount; sandbox_status lists them. To read /dir/a.csv, of any size, send "mounts": [{"from": "/dir"}] and open /dir/a.csv. For pandas, send "environment": "data", "memory" of about 8 times the file's size, and for a large file a "timeout" such as 300.
- Write results to the working folder, by relative path. Small files come back; larger ones are only named. "saved_at" is a copy on the user's machine: give the user that path. Code can't open it.
- A policy may deny some code, such as eval or starting programs.
- When the status is not "ok", "message" and stderr say why and what to try.`

const closeDescription = `Delete a session of run_code's, with its variables and files, after any call that it is running. ` +
	`Its name can then start a new one. Sessions are limited in number; sandbox_status lists yours.`

const closeSchema = `{"type":"object","required":["session"],"additionalProperties":false,` +
	`"properties":{"session":{"type":"string","description":"The name that run_code was given."}}}`

const checkDescription = `Ask whether run_code would admit a program, without running it. Takes the same arguments, and gives ` +
	`the verdict (allow, ask or deny) with its reasons, any syntax errors, and the sensitive calls found, by line. ` +
	`There is no need to call it before run_code, which makes the same check.`

const statusDescription = `Show what the sandbox can do now: the installed languages and their versions, the policy mode, ` +
	`the limits on time, memory and size, the environments, the user's shared files, your sessions, and the fix for anything that is missing.`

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
	call.KeepFiles, call.Patience = true, patience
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
	return fitResult(s.deliver(result, output)), nil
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
