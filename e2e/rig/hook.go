package rig

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// Payload is what Claude Code sends the hook for a call made in /home/me/project.
func Payload(t *testing.T, session, tool string, input map[string]any) string {
	t.Helper()
	text, err := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "session_id": session, "cwd": "/home/me/project", "permission_mode": "default",
		"tool_name": tool, "tool_input": input,
	})
	require.NoError(t, err)
	return string(text)
}

// HookAnswer is the hook's verdict as its client takes it.
type HookAnswer struct {
	// Verdict is "pass", "ask", "deny", or "blocked" for a failure of the hook.
	Verdict string
	Reason  string
}

// Hook runs sandbox hook on a payload.
func (a *Account) Hook(t *testing.T, payload string, flags ...string) HookAnswer {
	t.Helper()
	return ReadHookAnswer(t, a.Exec(t, payload, append([]string{a.Bin + "/sandbox", "hook"}, flags...)...))
}

// ReadHookAnswer ends the test unless the output is exactly one of the four answers.
func ReadHookAnswer(t *testing.T, out Output) HookAnswer {
	t.Helper()
	if out.ExitCode == 2 {
		require.Empty(t, out.Stdout)
		require.Contains(t, out.Stderr, "sandbox: the tool call is blocked: ")
		return HookAnswer{"blocked", out.Stderr}
	}
	require.Zero(t, out.ExitCode, out.Stderr)
	require.Empty(t, out.Stderr)
	if out.Stdout == "" {
		return HookAnswer{Verdict: "pass"}
	}
	var reply map[string]map[string]string
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &reply), out.Stdout)
	fields := reply["hookSpecificOutput"]
	require.Equal(t, "PreToolUse", fields["hookEventName"])
	require.Contains(t, []string{"ask", "deny"}, fields["permissionDecision"])
	return HookAnswer{fields["permissionDecision"], fields["permissionDecisionReason"]}
}
