package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// toolFrontend is the one front end that is asked about tools.
const toolFrontend = "hook"

// maxLabel bounds, in characters, a tool's name and whatever else of a tool call is recorded.
const maxLabel = 256

// AdmitTool decides on a tool call and writes one record of it. It starts no plugin and no box.
// An error is a failure of sandbox's own, and means that the call must not go ahead.
func (e *Engine) AdmitTool(ctx context.Context, call ToolCall) (Decision, error) {
	query, settings, err := e.toolQuery(call)
	if err != nil {
		return Decision{}, e.RefuseTool(call, err)
	}
	decision, err := e.Policy.DecideTool(ctx, query)
	if err != nil {
		failure := "Blocked, because the policy gave no decision."
		if fault, ok := errors.AsType[*RuleError](err); ok {
			failure = fmt.Sprintf("Blocked, because the policy failed at %s.", fault.Place)
		}
		return Decision{}, errors.Join(fmt.Errorf("the policy gave no decision: %w", err), e.recordTool(call, query.Mode, denial(failure)))
	}
	decision = failClosed(decision, nil)
	if err := e.recordTool(call, query.Mode, decision); err != nil {
		return Decision{}, err
	}
	// What a user's own rule denies is not to be done another way.
	if decision.Verdict == Deny && len(decision.UserRules) == 0 {
		if hint := projectHint(settings, call); hint != "" {
			decision.Reasons = append(decision.Reasons, hint)
		}
	}
	return decision, nil
}

// RefuseTool records a call that could not be put to the policy. The cause must not quote the call's input.
// It returns the cause, along with any failure to record it.
func (e *Engine) RefuseTool(call ToolCall, cause error) error {
	// With a broken config there is no mode to record.
	settings, _ := e.Settings.Settings()
	return errors.Join(cause, e.recordTool(call, settings.Mode, denial(fmt.Sprintf("Blocked: %v.", cause))))
}

func denial(reason string) Decision { return Decision{Verdict: Deny, Reasons: []string{reason}} }

func (e *Engine) toolQuery(call ToolCall) (ToolQuery, Settings, error) {
	if call.Name == "" || len(call.Name) > maxLabel {
		return ToolQuery{}, Settings{}, Errorf(ErrBadRequest, "the tool's name is missing or too long: give a tool_name of 1 to %d bytes", maxLabel)
	}
	if len(call.Input) == 0 {
		call.Input = json.RawMessage("{}")
	}
	// Rules on the input's fields would find none in anything else, and let it through.
	if !json.Valid(call.Input) || !strings.HasPrefix(strings.TrimSpace(string(call.Input)), "{") {
		return ToolQuery{}, Settings{}, Errorf(ErrBadRequest, `the tool's input is not a JSON object: give one such as {"command": "ls"}`)
	}
	settings, err := e.Settings.Settings()
	if err != nil {
		return ToolQuery{}, Settings{}, err
	}
	call.ProjectDir = cmp.Or(call.ProjectDir, call.Cwd)
	return ToolQuery{ToolCall: call, Mode: settings.Mode, Path: call.path(), Rules: settings.Rules}, settings, nil
}

// recordTool names the user's rules in place of their messages, which may quote the input.
func (e *Engine) recordTool(call ToolCall, mode Mode, decision Decision) error {
	decision.Reasons, _ = decision.Grounds()
	for _, place := range decision.UserRules {
		decision.Reasons = append(decision.Reasons, fmt.Sprintf("The rule at %s says %s.", place, decision.Verdict))
	}
	record := Record{
		Tool: label(call.Name), Mode: mode, Event: EventDecision,
		Frontend: toolFrontend, Caller: label(call.Session), Subject: label(call.subject()),
	}
	if len(call.Input) > 0 {
		record.Digest = digest(call.Input)
	}
	return e.Audit.Append(record.decided(decision))
}

func label(text string) string { return fmt.Sprintf("%.*s", maxLabel, text) }
