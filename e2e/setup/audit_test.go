package setup

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// call has the hook record a call of a tool.
func call(t *testing.T, a *rig.Account, mode, tool string) {
	t.Helper()
	payload := fmt.Sprintf(`{"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":{"file_path":"/notes.txt"}}`, tool)
	out := a.Exec(t, payload, a.Bin+"/sandbox", "hook", "--mode", mode)
	require.Zero(t, out.ExitCode, out.Stderr)
}

func head(t *testing.T, a *rig.Account) string {
	return decode[struct{ Head string }](t, succeeds(t, a, "audit", "verify", "--json")).Head
}

func TestAuditFilters(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		assert.Empty(t, succeeds(t, a, "audit"))
		assert.Equal(t, "records: 0\n", succeeds(t, a, "audit", "verify"))
		assert.NoDirExists(t, a.State)

		call(t, a, "permissive", "Write")
		call(t, a, "code_only", "Read")
		call(t, a, "restrictive", "mcp__db__query")
		denied := decode[rig.Result](t, a.CLI(t, "run", "--json", "--mode", "code_only", "-l", "python", "-c", "eval('1')").Stdout)
		assert.Regexp(t, `^TIME .*\n.* hook +permissive +Write +flagged .*/notes.txt.*\n.* code_only +Read +deny `, succeeds(t, a, "audit"))
		assert.Equal(t, read(t, a.State+"/audit.jsonl"), succeeds(t, a, "audit", "--json"))
		for flags, want := range map[string]string{
			"--tool read": "Read", "--tool mcp__*": "mcp__db__query", "--flagged": "Write", "--verdict allow": "Write",
			"--denied --frontend hook": "Read mcp__db__query", "--mode code-only": "Read run_code", "--run " + denied.ID[:8]: "run_code",
			"-n 2 --since 1d": "mcp__db__query run_code", "--since 2999-01-01": "",
		} {
			var tools []string
			for line := range strings.Lines(succeeds(t, a, strings.Fields("audit --json "+flags)...)) {
				tools = append(tools, decode[struct{ Tool string }](t, line).Tool)
			}
			assert.Equal(t, want, strings.Join(tools, " "), flags)
		}
		for _, flags := range []string{"--since soon", "--verdict maybe", "--limit -1", "--tool [", "verfiy", "verify --expect="} {
			refused(t, a, "", strings.Fields("audit "+flags)...)
		}
	})
}

func TestEditedLogCannotDriveTheTerminal(t *testing.T) {
	a := newAccount(t)
	const text = `"\u001b[2J\r\n` + "\u009b\u202e\x9b" + `"`
	record := "{"
	for _, key := range strings.Fields("tool reason mode frontend run_id subject outcome prev") {
		record += fmt.Sprintf("%q:%s,", key, text)
	}
	a.Write(t, a.State+"/audit.jsonl", record+`"rotated":true}`+"\n{\"a\":\"\x1b[2J\n")
	for _, args := range []string{"audit", "audit --json", "audit verify"} {
		out := a.CLI(t, strings.Fields(args)...)
		require.NotEmpty(t, out.Stdout+out.Stderr)
		assert.Regexp(t, `\A[ -~\n…\x{fffd}]*\z`, out.Stdout+out.Stderr)
		assert.NotContains(t, out.Stdout+out.Stderr, "\x9b")
	}
}

func TestVerifyTellsCrashesFromEdits(t *testing.T) {
	a := newAccount(t)
	path := a.State + "/audit.jsonl"
	fails := func(want string, flags ...string) {
		t.Helper()
		out := a.CLI(t, append([]string{"audit", "verify"}, flags...)...)
		assert.Equal(t, 1, out.ExitCode)
		assert.Contains(t, out.Stderr, want)
	}
	call(t, a, "code_only", "Bash")
	first, early := read(t, path), head(t, a)
	a.Write(t, path, first+first[:40])
	assert.Contains(t, succeeds(t, a, "audit", "verify"), "torn: "+path+", line 2")
	call(t, a, "code_only", "Read")
	whole, late := read(t, path), head(t, a)
	assert.Contains(t, succeeds(t, a, "audit", "verify", "--expect", early), "head: "+late)
	assert.Contains(t, a.CLI(t, "audit").Stderr, "torn")

	a.Write(t, path, strings.Replace(whole, "false", "true", 1))
	fails(path + ", line 1")
	a.Write(t, path, strings.Replace(whole, first, first[:40]+"\n", 1))
	fails(path + ", line 1")
	a.Write(t, path, first)
	fails("cut or rewritten", "--expect", late)
}

func TestFollowAndVerifyAcrossRotation(t *testing.T) {
	a := newAccount(t)
	a.Configure(t, "[audit]\nmax_size = '4KiB'\nkeep = 1")
	follow := a.Command(t.Context(), "audit", "--follow", "--json")
	stdout, err := follow.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follow.Start())
	lines := bufio.NewScanner(stdout)
	for n := 0; !strings.Contains(succeeds(t, a, "audit", "verify"), "start: "+a.State+"/audit.000002.jsonl, line 1"); n++ {
		require.Less(t, n, 50, "the oldest file was never dropped")
		tool := fmt.Sprint(strings.Repeat("T", 100), n)
		call(t, a, "code_only", tool)
		require.True(t, lines.Scan())
		assert.Equal(t, tool, decode[struct{ Tool string }](t, lines.Text()).Tool)
	}
	require.NoError(t, follow.Cancel())
	require.NoError(t, follow.Wait())
}

// In this log, ann's run was approved, bob's was denied, and cy's was approved and also has a warning from the policy.
func TestApprovalsInTheFirstReleasesLog(t *testing.T) {
	a := newAccount(t)
	log := read(t, "testdata/first-release-audit.jsonl")
	a.Write(t, a.State+"/audit.jsonl", log)
	assert.Equal(t, log, succeeds(t, a, "audit", "--json"))
	for flags, want := range map[string]string{
		"--denied": "bob:approval bob:decision", "--flagged": "cy:decision", "--approval NEKN": "bob:decision bob:approval bob:decision",
		"--event outcome --caller admin": "ann:outcome cy:outcome", "--caller shop": "", "--approver admin --user bob": "bob:approval bob:decision",
		"--since 2026-12-26T20:50:15.27Z --until 2026-12-26T20:50:15.29Z": "ann:outcome bob:decision",
	} {
		var found []string
		for line := range strings.Lines(succeeds(t, a, strings.Fields("audit --json "+flags)...)) {
			record := decode[struct{ User, Event string }](t, line)
			found = append(found, record.User+":"+record.Event)
		}
		assert.Equal(t, want, strings.Join(found, " "), flags)
	}
	table := succeeds(t, a, "audit")
	assert.Regexp(t, `run_code +denied +k5puukdh +python \| approval neknner5nt denied \| Denied by admin`, table)
	assert.Equal(t, 1, strings.Count(table, "flagged"))
	refused(t, a, "--until", "audit", "--until", "soon")
	refused(t, a, "unknown event", "audit", "--event", "party")
}
