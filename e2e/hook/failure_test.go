package hook

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// harmless passes in every mode.
const harmless = `{"tool_name": "TodoWrite"}`

func assertBlocked(t *testing.T, answer rig.HookAnswer, reason string) {
	t.Helper()
	assert.Equal(t, "blocked", answer.Verdict, reason)
	assert.Contains(t, answer.Reason, reason)
}

func TestBrokenInputBlocksAndIsRecorded(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	tests := []struct{ payload, reason string }{
		{"", "not one JSON object"},
		{`{"tool_name": "TodoWrite"`, "not one JSON object"},
		{harmless + harmless, "not one JSON object"},
		{"[]", "not one JSON object"},
		{"null", "name is missing"},
		{`{"tool_name": 1}`, "tool_name has the wrong type"},
		{`{"tool_name": "Bash", "tool_input": "ls"}`, "not a JSON object"},
		{`{"tool_name": "Bash", "hook_event_name": "PostToolUse"}`, "PreToolUse alone"},
		{`{"tool_name": "` + strings.Repeat("x", 1e5) + `"}`, "too long"},
		{harmless + strings.Repeat(" ", 8<<20), "limit of 8"},
	}
	for _, test := range tests {
		assertBlocked(t, a.Hook(t, test.payload), test.reason)
	}
	log := a.Audit(t)
	require.Len(t, log, len(tests))
	for i, test := range tests {
		assert.False(t, log[i].Allowed)
		assert.Contains(t, log[i].Reason, test.reason)
		assert.Less(t, len(log[i].Line), 1000)
	}
}

func TestBadCommandLinesBlock(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	for line, reason := range map[string]string{
		"hook --nope":        "-nope",
		"--nope hook":        "-nope",
		"hook --mode":        "needs an argument",
		"hook --mode strict": "unknown mode",
		"hook extra":         "unexpected argument",
		"hook --help":        "Example",
		"--version hook":     "no verdict",
		"--mode hook":        "no verdict",
		"--home run hook x":  "unexpected argument",
	} {
		out := a.Exec(t, harmless, append([]string{a.Bin + "/sandbox"}, strings.Fields(line)...)...)
		assertBlocked(t, rig.ReadHookAnswer(t, out), reason)
	}
	assert.Contains(t, a.CLI(t, "help", "hook").Stdout, "Example")
	assert.Equal(t, 125, a.CLI(t, "--home", "hook", "run").ExitCode)
}

func TestBrokenStateBlocks(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ file, content, reason string }{
		{"config.toml", "mdoe = 1", "config.toml, line 1"},
		{"policies/p.rego", "package sandbox.tool\ndeny contains", "p.rego:2"},
		{"policies", "a file", "can't read the policies"},
		{"audit.jsonl/file", "", "can't write the audit log"},
	} {
		a := rig.NewAccount(t, rig.Ordinary())
		a.Write(t, a.State+"/"+test.file, test.content)
		assertBlocked(t, a.Hook(t, harmless), test.reason)
	}

	a := rig.NewAccount(t, rig.Ordinary())
	require.NoError(t, os.Chmod(a.Write(t, a.State+"/audit.jsonl", ""), 0o400))
	assertBlocked(t, a.Hook(t, harmless), "permission denied")
}

func TestASlowRuleBlocks(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.Write(t, a.State+"/policies/slow.rego", `package sandbox.tool
deny contains "x" if {
	all := numbers.range(1, 2000)
	all[_] + all[_] + all[_] < 0
}`)
	assertBlocked(t, a.Hook(t, harmless), "stopped before")
}

func TestSignalsBlock(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		var stdout, stderr strings.Builder
		cmd := a.Command(t.Context(), "hook")
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		stdin, err := cmd.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		// This is more than a pipe holds, so once it is written the hook is reading.
		_, err = stdin.Write(make([]byte, 2<<20))
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Signal(signal))
		require.Error(t, cmd.Wait())
		out := rig.Output{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
		assertBlocked(t, rig.ReadHookAnswer(t, out), signal.String())
	}
}

func TestADenialThatCannotBeWrittenBlocks(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	cmd := rig.NewAccount(t, rig.Ordinary()).Command(t.Context(), "hook", "--mode", "code_only")
	cmd.Stdin, cmd.Stdout = strings.NewReader(`{"tool_name": "Bash"}`), writer
	assert.EqualError(t, cmd.Run(), "exit status 2")
}
