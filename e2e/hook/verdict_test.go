package hook

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

type record struct {
	Tool, Reason, Mode, Verdict, Frontend, Caller, Subject, Digest string
	Allowed, Flagged                                               bool
}

func records(t *testing.T, a *rig.Account) []record {
	t.Helper()
	var all []record
	for _, line := range a.Audit(t) {
		var r record
		require.NoError(t, json.Unmarshal([]byte(line.Line), &r))
		all = append(all, r)
	}
	return all
}

// The fixture is what that release of Claude Code sent, with only its paths changed.
func TestClaudeCodesPayloadsInEachMode(t *testing.T) {
	fixture, err := os.ReadFile("testdata/claude-code-2.1.358.jsonl")
	require.NoError(t, err)
	const ours = "ToolSearch mcp__sandbox__sandbox_status mcp__sandbox__run_code"
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		calls := 0
		for mode, want := range map[string]string{
			"permissive": "Bash Read Write Edit Glob Grep " + ours, "restrictive": "Read Glob Grep " + ours, "code_only": ours,
		} {
			var passed []string
			for payload := range strings.Lines(string(fixture)) {
				var call struct {
					Tool    string          `json:"tool_name"`
					Input   json.RawMessage `json:"tool_input"`
					Session string          `json:"session_id"`
				}
				require.NoError(t, json.Unmarshal([]byte(payload), &call))
				answer := a.Hook(t, payload, "--mode", mode)
				if answer.Verdict == "pass" {
					passed = append(passed, call.Tool)
				} else {
					assert.Equal(t, "deny", answer.Verdict)
					assert.Regexp(t, call.Tool+" is denied in "+mode+" mode.*mcp__sandbox__run_code", answer.Reason)
				}

				calls++
				log := records(t, a)
				require.Len(t, log, calls)
				last := log[calls-1]
				assert.Equal(t, []string{call.Tool, mode, "hook", call.Session}, []string{last.Tool, last.Mode, last.Frontend, last.Caller})
				assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256(call.Input)), last.Digest)
				assert.Equal(t, answer.Verdict == "pass", last.Allowed)
				assert.Equal(t, last.Allowed && slices.Contains([]string{"Bash", "Write", "Edit"}, call.Tool), last.Flagged)
			}
			assert.Equal(t, want, strings.Join(passed, " "), mode)
		}
		assert.NoDirExists(t, a.State+"/cache", "a plugin or toolchain was looked up")
	})
}

func TestOtherServersPassOnlyByConfig(t *testing.T) {
	a := rig.NewAccount(t, rig.Ordinary())
	a.Configure(t, "mode = 'code_only'\n[policy]\nalways_allow = ['mcp__github__get_issue']")
	for payload, want := range map[string]string{
		`{"tool_name": "mcp__github__get_issue"}`:                                  "pass",
		`{"tool_name": "mcp__github__delete_repo"}`:                                "deny",
		`{"tool_name": "mcp__sandbox__x__run_code"}`:                               "deny",
		`{"tool_name": "mcp__sandbox__run_code", "mcp_server": {"name": "other"}}`: "deny",
		"\ufeff{\"tool_name\": \"mcp__sandbox__run_code\"}\r\n":                    "pass",
	} {
		assert.Equal(t, want, a.Hook(t, payload).Verdict, payload)
	}
}

func TestSecretsStayOutOfTheLog(t *testing.T) {
	a := rig.NewAccount(t, rig.Ordinary())
	a.Write(t, a.State+"/policies/quote.rego", `package sandbox.tool
deny contains input.tool_input.quoted
deny contains "x" if to_number(input.tool_input.number)`)
	for _, test := range []struct{ tool, field, value, verdict, subject string }{
		{"Bash", "command", "curl -H 'Authorization: CANARY' example.com", "pass", "curl"},
		{"Bash", "command", `A=CANARY B="x CANARY y" C='x CANARY y' /usr/bin/git push`, "pass", "git"},
		{"Bash", "command", `A=x\ CANARY git`, "pass", ""},
		{"Bash", "command", `A=$(echo CANARY ) git`, "pass", ""},
		{"Bash", "command", `A="x\" CANARY y" git`, "pass", ""},
		{"Bash", "command", "TOKEN=CANARY", "pass", ""},
		{"Bash", "command", "cat<<<CANARY", "pass", "cat"},
		{"WebFetch", "url", "https://me:CANARY@example.com:8443/CANARY?key=CANARY", "pass", "example.com"},
		{"Write", "content", "CANARY", "pass", ""},
		{"Read", "file_path", "../notes.txt", "pass", "/home/me/notes.txt"},
		{"Grep", "pattern", "CANARY", "pass", ""},
		{"mcp__vault__put", "file_path", "CANARY", "pass", ""},
		{"Bash", "quoted", "CANARY", "deny", ""},
		{"Bash", "number", "CANARY", "blocked", ""},
	} {
		answer := a.Hook(t, rig.Payload(t, "s", test.tool, map[string]any{test.field: test.value}))
		assert.Equal(t, test.verdict, answer.Verdict, test.value)
		log := records(t, a)
		assert.Equal(t, test.subject, log[len(log)-1].Subject, test.value)
		if test.verdict != "pass" {
			assert.Contains(t, answer.Reason, "CANARY")
			assert.Contains(t, log[len(log)-1].Reason, "quote.rego:")
		}
	}
	for _, line := range a.Audit(t) {
		assert.NotContains(t, line.Line, "CANARY")
	}
}
