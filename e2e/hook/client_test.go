package hook

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// captured gives the lines of a file that Claude Code wrote, moved to the account's home folder.
func captured(t *testing.T, a *rig.Account, name string) []string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return slices.Collect(strings.Lines(strings.ReplaceAll(string(text), "/home/me", a.Home)))
}

func TestAClientThatDropsTheArgumentsIsBlocked(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		payload, program := captured(t, a, "claude-code-2.1.138.jsonl")[0], a.Bin+"/sandbox"
		blocked := func(out rig.Output) {
			t.Helper()
			answer := rig.ReadHookAnswer(t, out)
			assert.Equal(t, "blocked", answer.Verdict)
			assert.Contains(t, answer.Reason, "before 2.1.139 does: upgrade Claude Code")
		}
		for _, line := range []string{`"$0"`, `: | "$0"`} {
			out := a.Exec(t, "", "sh", "-c", line, program)
			assert.Zero(t, out.ExitCode)
			assert.Contains(t, out.Stdout, "USAGE")
		}
		a.Write(t, a.Work+"/payload", payload)
		blocked(a.Exec(t, "", "sh", "-c", `"$0" <payload`, program))
		log := records(t, a)
		require.Len(t, log, 1)
		assert.Equal(t, []string{"Bash", "deny", "touch"}, []string{log[0].Tool, log[0].Verdict, log[0].Subject})

		a.Setenv("CLAUDE_PROJECT_DIR", a.Work)
		blocked(a.Exec(t, "", "sh", "-c", `{ sleep 1.5; cat payload; } | "$0"`, program))
		blocked(a.Exec(t, "{", program))
		a.Configure(t, "mode = ")
		blocked(a.Exec(t, payload, program))
	})
}

// planSession has calls to write the plan, edit it, write another plan, write in the project, and give structured output.
type planSession struct {
	calls                    []string
	plan, transcript, record string
}

func newPlanSession(t *testing.T, a *rig.Account) planSession {
	s := planSession{calls: captured(t, a, "plan-mode-2.1.358.jsonl"), record: captured(t, a, "transcript-2.1.358.jsonl")[0]}
	var first struct {
		Transcript string            `json:"transcript_path"`
		Input      map[string]string `json:"tool_input"`
	}
	require.NoError(t, json.Unmarshal([]byte(s.calls[0]), &first))
	s.plan, s.transcript = first.Input["file_path"], first.Transcript
	return s
}

func TestPlanModeAndStructuredOutputInTheStrictModes(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		s := newPlanSession(t, a)
		a.Write(t, s.transcript, s.record)
		for _, mode := range []string{"restrictive", "code_only"} {
			var verdicts []string
			for _, call := range s.calls {
				verdicts = append(verdicts, a.Hook(t, call, "--mode", mode).Verdict)
			}
			assert.Equal(t, []string{"pass", "pass", "deny", "deny", "pass"}, verdicts, mode)
			a.Write(t, s.plan, "step one")
		}
	})
}

func TestNoOtherFilePassesForThePlan(t *testing.T) {
	a := rig.NewAccount(t, rig.Ordinary())
	s, plans := newPlanSession(t, a), a.Home+"/.claude/plans"
	name := strings.TrimPrefix(s.plan, plans)
	verdict := func(old, replacement string) string {
		require.Contains(t, s.calls[0], old)
		return a.Hook(t, strings.Replace(s.calls[0], old, replacement, 1), "--mode", "code_only").Verdict
	}
	write := func(path string) string { return verdict(s.plan, path) }
	notes := a.Write(t, a.Work+"/docs/notes.md", "")

	assert.Equal(t, "pass", write(s.plan), "a new plan, with no transcript")
	for _, path := range []string{a.Write(t, plans+"/older.md", ""), plans + "/run.sh", plans + "/inner/a.md", plans + "/../CLAUDE.md", plans + "2/a.md"} {
		assert.Equal(t, "deny", write(path), path)
	}

	quoted := strings.Replace(s.record, s.plan, notes, 1)
	a.Write(t, s.transcript, s.record+`{"type":"user","toolUseResult":`+strings.TrimSpace(quoted)+"}\n"+`{"torn`)
	assert.Equal(t, "pass", write(s.plan))
	assert.Equal(t, "deny", write(notes), "a tool's result is no record")
	assert.Equal(t, "deny", verdict(`"permission_mode":"plan"`, `"permission_mode":"default"`))
	assert.Equal(t, "deny", verdict(`"file_path":`, `"file_path":"`+notes+`","FILE_PATH":`))

	require.NoError(t, os.Symlink(plans, a.Work+"/alias"))
	require.NoError(t, os.Symlink(a.Work+"/docs", plans+"/out"))
	assert.Equal(t, "pass", write(a.Work+"/alias"+name))
	assert.Equal(t, "deny", write(plans+"/out"+name))
	assert.Equal(t, "deny", write(plans+"/out/.."+name))
	for _, target := range []string{notes, a.Home + "/absent.md"} {
		require.NoError(t, os.Symlink(target, s.plan))
		assert.Equal(t, "deny", write(s.plan), target)
		require.NoError(t, os.Remove(s.plan))
	}
	require.NoError(t, os.Chmod(s.transcript, 0))
	assert.Equal(t, "deny", write(s.plan), "the transcript can't be read")
}
