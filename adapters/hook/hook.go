// Package hook is the front end for Claude Code's PreToolUse hook.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"sandbox/core"
)

// ExitBlocked is the only exit code on which the client blocks the call. After any other failure it runs the tool.
const ExitBlocked = 2

const (
	// deadline leaves time to report a failure within the 10 s after which the client stops waiting.
	deadline = 6 * time.Second
	// grace is the time that cancelled work gets to write its audit record.
	grace = 500 * time.Millisecond
)

// Gate decides on tool calls and records them. [core.Engine] is one.
type Gate interface {
	AdmitTool(ctx context.Context, call core.ToolCall) (core.Decision, error)
	RefuseTool(call core.ToolCall, cause error) error
}

// Answer reads one call and writes a denial, a question for the user, or nothing. It returns before the client's
// timeout even if a step is stuck. After an error the process must exit with [ExitBlocked].
func Answer(ctx context.Context, gate Gate, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("%s passed", deadline))
	defer cancel()
	decision, err := await(ctx, grace, func() (core.Decision, error) {
		call, err := await(ctx, 0, func() (core.ToolCall, error) { return ReadCall(in) })
		if err != nil {
			return core.Decision{}, gate.RefuseTool(call, err)
		}
		return gate.AdmitTool(ctx, call)
	})
	// Saying "allow" would skip the user's own permission rules. Silence leaves them in force.
	if err != nil || decision.Verdict == core.Allow {
		return err
	}
	verdict := core.Deny
	if decision.Verdict == core.Ask {
		verdict = core.Ask
	}
	return json.NewEncoder(out).Encode(map[string]any{"hookSpecificOutput": map[string]any{
		"hookEventName":            event,
		"permissionDecision":       verdict,
		"permissionDecisionReason": strings.Join(decision.Reasons, " "),
	}})
}

// Refuse records a call that is blocked whatever the policy says. It gives the cause, with any failure to record it.
func Refuse(ctx context.Context, gate Gate, in io.Reader, cause error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("%s passed", deadline))
	defer cancel()
	_, err := await(ctx, grace, func() (struct{}, error) {
		call, _ := await(ctx, 0, func() (core.ToolCall, error) { return ReadCall(in) }) // a partly read call is still worth recording
		return struct{}{}, gate.RefuseTool(call, cause)
	})
	if !errors.Is(err, cause) {
		return errors.Join(cause, err)
	}
	return err
}

// await runs work and turns a panic into an error. Once ctx is done, it waits for gracePeriod and then gives up.
func await[T any](ctx context.Context, gracePeriod time.Duration, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if cause := recover(); cause != nil {
				o.err = fmt.Errorf("the hook crashed (%v): report this as a bug", cause)
			}
			done <- o
		}()
		o.value, o.err = work()
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done:
		return o.value, o.err
	case <-time.After(gracePeriod):
		var none T
		return none, fmt.Errorf("the hook was stopped before it could decide (%w): try again", context.Cause(ctx))
	}
}
