package approvals

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func account(t *testing.T, config string) *rig.Account {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	a.Configure(t, "approval = 'always'\n"+config)
	// A session of its own keeps sandbox from the terminal of whoever runs the tests.
	a.Wrapper = []string{"setsid", "--wait"}
	return a
}

type result struct {
	Status, Stdout, Message string
	ApprovalID              string `json:"approval_id"`
}

func run(t *testing.T, a *rig.Account, args ...string) (r result) {
	t.Helper()
	out := a.CLI(t, append([]string{"run", "--json", "-l", "bash"}, args...)...)
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &r), out.Stderr)
	return r
}

func approve(t *testing.T, a *rig.Account, id string) {
	t.Helper()
	out := a.CLI(t, "approvals", "approve", id)
	require.Zero(t, out.ExitCode, out.Stderr)
}

func auditText(t *testing.T, a *rig.Account) string {
	log, err := os.ReadFile(a.State + "/audit.jsonl")
	require.NoError(t, err)
	return string(log)
}

func TestAnApprovedRequestRunsOnce(t *testing.T) {
	a := account(t, "")
	const code = "echo ran # \x1b[2J\u202e"
	asked := run(t, a, "-c", code)
	require.Equal(t, "pending_approval", asked.Status)
	assert.Contains(t, asked.Message, "sandbox approvals approve "+asked.ApprovalID)
	assert.Equal(t, asked.ApprovalID, run(t, a, "-c", code).ApprovalID, "asking again adds no approval")
	assert.Contains(t, a.CLI(t, "approvals").Stdout, asked.ApprovalID)
	assert.Contains(t, a.CLI(t, "approvals", "show", asked.ApprovalID).Stdout, `| echo ran # \x1b[2J\u202e`)
	assert.NotContains(t, auditText(t, a), `"event":"outcome"`)

	approve(t, a, asked.ApprovalID)
	assert.Contains(t, a.CLI(t, "approvals", "deny", asked.ApprovalID).Stderr, "decided already")
	assert.Equal(t, "ran\n", run(t, a, "-c", code).Stdout)
	again := run(t, a, "-c", code)
	assert.Equal(t, "pending_approval", again.Status)
	assert.Equal(t, 1, strings.Count(auditText(t, a), `"event":"outcome"`))
	assert.Regexp(t, `"allowed":true[^\n]*"event":"decision"[^\n]*"approver":"[^"]+ \(cli\)"`, auditText(t, a))

	require.Zero(t, a.CLI(t, "approvals", "deny", again.ApprovalID).ExitCode)
	assert.Equal(t, "denied", run(t, a, "-c", code).Status)
}

func TestAnApprovalIsWithdrawnUntilItIsUsed(t *testing.T) {
	a := account(t, "")
	script := a.Write(t, a.Work+"/nightly.sh", "echo ran")
	first := run(t, a, script).ApprovalID
	assert.Contains(t, a.CLI(t, "approvals", "show", first).Stdout, `Script: "nightly.sh"`)
	approve(t, a, first)
	assert.Equal(t, first+" withdrawn\n", a.CLI(t, "approvals", "withdraw", first).Stdout)
	assert.Contains(t, auditText(t, a), `"approval_status":"withdrawn"`)

	second := run(t, a, script)
	require.Equal(t, "pending_approval", second.Status)
	approve(t, a, second.ApprovalID)
	assert.Equal(t, "ran\n", run(t, a, script).Stdout)
	assert.Contains(t, a.CLI(t, "approvals", "withdraw", second.ApprovalID).Stderr, "is used, so there is nothing to withdraw")
	assert.Contains(t, a.CLI(t, "approvals", "withdraw", "unknown").Stderr, "there is no approval")
}

func TestAnApprovalCoversOnlyWhatWasShown(t *testing.T) {
	const environment = "[environments.e]\nmodules = ['module.sh']\n"
	a := account(t, environment)
	data, module := a.Write(t, a.Work+"/data", "1"), a.Write(t, a.State+"/module.sh", "")
	flags := []string{"--environment", "e", "--file", data}
	with := func(more ...string) string { return run(t, a, append(flags[:4:4], more...)...).Status }
	approve(t, a, run(t, a, append(flags[:4:4], "-c", "true")...).ApprovalID)

	for _, other := range [][]string{{"-c", "true "}, {"-c", "true", "arg"}, {"--timeout", "9", "-c", "true"}, {"--session", "s", "-c", "true"}, {"--memory", "1GiB", "-c", "true"}} {
		assert.Equal(t, "pending_approval", with(other...), other)
	}
	for path, original := range map[string]string{data: "1", module: ""} {
		a.Write(t, path, "changed")
		assert.Equal(t, "pending_approval", with("-c", "true"), path)
		a.Write(t, path, original)
	}
	a.Configure(t, "approval = 'always'\n"+environment+"hosts = ['example.invalid']")
	assert.Equal(t, "pending_approval", with("-c", "true"), "a wider environment")
	a.Configure(t, "approval = 'always'\n"+environment)
	assert.Equal(t, "ok", with("-c", "true"))
}

func TestAnApprovalExpires(t *testing.T) {
	a := account(t, "approval_expiry = '1s'")
	id := run(t, a, "-c", "true").ApprovalID
	time.Sleep(time.Second)
	assert.Contains(t, a.CLI(t, "approvals", "approve", id).Stderr, "expired")
	awaitStatus(t, a, id, "expired")
	a.Configure(t, "approval = 'always'\napproval_expiry = '10m'")
	again := run(t, a, "-c", "true")
	assert.Equal(t, "pending_approval", again.Status)
	assert.NotEqual(t, id, again.ApprovalID)
}

func connect(t *testing.T, a *rig.Account, options *mcp.ClientOptions, protocol string) rig.MCP {
	cmd := a.Command(context.WithoutCancel(t.Context()), "mcp")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, options).
		Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return rig.MCP{ClientSession: session}
}

func TestElicitation(t *testing.T) {
	a := account(t, "")
	for _, protocol := range []string{"2025-06-18", "2026-07-28"} {
		var answer *mcp.ElicitResult
		var question string
		server := connect(t, a, &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			question = r.Params.Message
			return answer, nil
		}}, protocol)
		for _, c := range []struct {
			answer mcp.ElicitResult
			want   string
		}{
			{mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}, "ok"},
			{mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": false}}, "denied"},
			{mcp.ElicitResult{Action: "decline"}, "denied"},
			{mcp.ElicitResult{Action: "cancel"}, "pending_approval"},
		} {
			answer, question = &c.answer, ""
			got, err := server.Run(t.Context(), rig.Bash("echo asked"))
			require.NoError(t, err)
			assert.Equal(t, c.want, got.Status, "%s %v", protocol, c.answer)
			assert.Contains(t, question, "| echo asked")
		}
	}
}

func TestAnAnswerCountsOnlyForItsOwnRequest(t *testing.T) {
	server := connect(t, account(t, ""), nil, "2026-07-28")
	var shown result
	require.NoError(t, server.Call(t.Context(), "run_code", rig.Bash("echo shown"), &shown))
	reply, err := server.CallTool(t.Context(), &mcp.CallToolParams{
		Name: "run_code", Arguments: rig.Bash("echo other"), RequestState: shown.ApprovalID,
		InputResponses: mcp.InputResponseMap{"approval": &mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}},
	})
	require.NoError(t, err)
	assert.Contains(t, rig.Text(reply), "pending_approval")
}

func TestAClientThatCannotAskWaitsOnItsSecondCall(t *testing.T) {
	a := account(t, "")
	server := connect(t, a, nil, "")
	var asked result
	require.NoError(t, server.Call(t.Context(), "run_code", rig.Bash("echo ran"), &asked))
	require.Equal(t, "pending_approval", asked.Status)

	waited := make(chan rig.Result)
	go func() {
		got, _ := server.Run(t.Context(), rig.Bash("echo ran"))
		waited <- got
	}()
	require.Eventually(t, func() bool { return strings.Count(auditText(t, a), `"verdict":"ask"`) == 2 }, rig.Patience, 10*time.Millisecond)
	approve(t, a, asked.ApprovalID)
	assert.Equal(t, "ran\n", (<-waited).Stdout)
}
