package changes

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const hintLead = "Call mcp__sandbox__run_code with: "

func (p project) bash(t *testing.T, cwd, command string) string {
	payload, err := json.Marshal(object{"tool_name": "Bash", "cwd": cwd, "tool_input": object{"command": command}})
	require.NoError(t, err)
	answer := p.Hook(t, string(payload))
	require.Equal(t, "deny", answer.Verdict)
	return answer.Reason
}

func hintedCall(t *testing.T, reason string) object {
	_, arguments, found := strings.Cut(reason, hintLead)
	require.True(t, found, reason)
	return rig.Decode[object](t, arguments)
}

func TestTheHintRunsTheCommandInABox(t *testing.T) {
	p := newProject(t, "restrictive")
	p.Write(t, p.dir+"/sub/fix.py", "open('../a.txt', 'w').write('fixed')")
	p.Setenv("CLAUDE_PROJECT_DIR", p.dir)
	p.Configure(t, "mode = 'restrictive'\nwritable_shares = ['"+p.dir+"']\n[limits]\nmemory = '200MiB'\nmax_timeout = '40s'\n")
	const command = "python3 fix.py &&\n\techo \"<canary> 'é' \\\\\""
	arguments := hintedCall(t, p.bash(t, p.dir+"/sub", command))
	assert.Equal(t, command, arguments["code"])
	assert.NotContains(t, p.Audit(t)[0].Line, "canary")

	client := p.MCP(t)
	asked := call(t, client, "run_code", arguments)
	require.Equal(t, "pending_approval", asked.Status, asked.Message)
	assert.Contains(t, p.CLI(t, "approvals", "show", asked.ApprovalID).Stdout, "and change a copy of it")
	p.decide(t, "approve", asked.ApprovalID)
	ran := call(t, client, "run_code", arguments)
	assert.Equal(t, "<canary> 'é' \\\n", ran.Stdout, ran.Message)
	assert.Equal(t, "fixed", call(t, client, "run_code", hintedCall(t, p.bash(t, p.dir, "cat a.txt"))).Stdout)

	assert.Equal(t, "pass", p.Hook(t, rig.Payload(t, "s", "mcp__sandbox__apply_changes", object{"id": ran.ChangesID})).Verdict)
	p.decide(t, "approve", call(t, client, "apply_changes", object{"id": ran.ChangesID}).ApprovalID)
	assert.Equal(t, "ok", call(t, client, "apply_changes", object{"id": ran.ChangesID}).Status)
	assert.Equal(t, "fixed", p.read("a.txt"))
}

func TestTheHintPromisesOnlyWhatWorks(t *testing.T) {
	p := newProject(t, "code_only")
	reason := p.bash(t, p.dir, "pytest")
	assert.Contains(t, reason, "denies interpreters, test runners")
	assert.Equal(t, "denied", call(t, p.MCP(t), "run_code", hintedCall(t, reason)).Status)
	assert.NotContains(t, p.bash(t, p.Work, "ls"), hintLead, "the folder is not shared")

	p.share(t, "shares", "restrictive")
	assert.NotContains(t, p.bash(t, p.dir, "ls"), "apply_changes")
	p.Write(t, p.State+"/policies/no.rego", "package sandbox.tool\n\ndeny contains \"Not that.\" if input.tool_input.command == \"ls\"")
	assert.NotContains(t, p.bash(t, p.dir, "ls"), hintLead)
}

func TestChangingToAProjectThatIsNotMountedGetsAHint(t *testing.T) {
	p := newProject(t, "permissive")
	for _, mode := range []string{"permissive", "restrictive"} {
		failed := call(t, p.MCP(t, "--mode", mode), "run_code", object{"language": "bash", "code": "cd " + p.dir + " && pytest"})
		assert.Contains(t, failed.Message, `"mounts": [{"from": "`+p.dir+`", "mode": "edit"}]`, mode)
	}
}

func TestInstallSharesAFolderAsWritable(t *testing.T) {
	p := newProject(t, "permissive")
	p.share(t, "shares", "permissive")
	for _, client := range []string{"claude-code", "claude-desktop"} {
		out := p.CLI(t, "install", client, "--share-writable", "project")
		require.Zero(t, out.ExitCode, out.Stderr)
	}
	config, err := os.ReadFile(p.State + "/config.toml")
	require.NoError(t, err)
	assert.Contains(t, string(config), "\nwritable_shares = [\""+p.dir+"\"]\n")
}
