package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"sandbox/core"
)

const (
	event = "PreToolUse"
	// maxPayload is far above what a model can write in one call.
	maxPayload = 8 * core.MiB
)

// payload is the part of the client's message that matters here. Each release adds fields.
type payload struct {
	Event          string           `json:"hook_event_name"`
	ToolName       string           `json:"tool_name"`
	ToolInput      json.RawMessage  `json:"tool_input"`
	Server         *core.ToolServer `json:"mcp_server"`
	Cwd            string           `json:"cwd"`
	PermissionMode string           `json:"permission_mode"`
	Session        string           `json:"session_id"`
	Transcript     string           `json:"transcript_path"`
}

// ReadCall reads a PreToolUse payload. An error never quotes the payload, and is returned with as much of the call as
// could be read.
func ReadCall(r io.Reader) (core.ToolCall, error) {
	text, err := io.ReadAll(io.LimitReader(r, int64(maxPayload)+1))
	if err != nil {
		return core.ToolCall{}, fmt.Errorf("can't read the hook's input (%w): send it on stdin", err)
	}
	if core.Size(len(text)) > maxPayload {
		return core.ToolCall{}, fmt.Errorf("the hook's input is larger than the limit of %s: do the work in smaller calls", maxPayload)
	}
	var p payload
	err = json.Unmarshal(core.CleanText(text), &p)
	call := core.ToolCall{
		Name: p.ToolName, Input: p.ToolInput, Server: p.Server, Cwd: p.Cwd, PermissionMode: p.PermissionMode, Session: p.Session,
		// Unlike cwd, this stays put when the model changes folder.
		ProjectDir: os.Getenv("CLAUDE_PROJECT_DIR"),
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return call, fmt.Errorf("%s has the wrong type in the hook's input: send a %s payload", wrong.Field, event)
	}
	if err != nil {
		return call, fmt.Errorf("the hook's input is not one JSON object: send a %s payload on stdin", event)
	}
	if p.Event != "" && p.Event != event {
		return call, fmt.Errorf("the hook was called for another event: register it for %s alone", event)
	}
	call.IsPlanFile = p.targetsPlanFile()
	return call, nil
}
