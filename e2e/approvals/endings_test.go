package approvals

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

type approval struct {
	ID, Status, State string
	Waiting           bool
	LastChange        struct{ By, Reason string } `json:"last_change"`
}

func show(t *testing.T, a *rig.Account, id string) approval {
	t.Helper()
	return rig.Decode[approval](t, a.CLI(t, "approvals", "show", "--json", id).Stdout)
}

// awaitWaiting gives the one pending approval, once a run waits for it.
func awaitWaiting(t *testing.T, a *rig.Account) string {
	t.Helper()
	var pending []approval
	require.Eventually(t, func() bool {
		return json.Unmarshal([]byte(a.CLI(t, "approvals", "--json").Stdout), &pending) == nil && len(pending) == 1 && pending[0].Waiting
	}, rig.Patience, 20*time.Millisecond)
	return pending[0].ID
}

func awaitStatus(t *testing.T, a *rig.Account, id, status string) {
	t.Helper()
	require.Eventually(t, func() bool { return show(t, a, id).Status == status }, rig.Patience, 20*time.Millisecond)
	assert.Regexp(t, `"approval_id":"`+id+`"[^\n]*"approval_status":"`+status+`"`, auditText(t, a))
}

// atPrompt runs a command on a terminal. Once it asks, the keys are typed and the shell command is run with $ID and $PID.
const atPrompt = `import os, pty, re, subprocess, sys
keys, command, argv = sys.argv[1], sys.argv[2], sys.argv[3:]
pid, terminal = pty.fork()
if pid == 0:
    os.execv(argv[0], argv)
seen = b""
while b"[y/N]" not in seen:
    seen += os.read(terminal, 4096)
approval = re.search(r"approval (\w+)\)", seen.decode())[1]
os.write(terminal, keys.encode())
subprocess.run(command, shell=True, check=True, stdout=sys.stderr, env={**os.environ, "ID": approval, "PID": str(pid), "SANDBOX": argv[0]})
try:
    while chunk := os.read(terminal, 4096):
        seen += chunk
except OSError:
    pass
print(approval, seen.decode(), "exit", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`

func TestHowATerminalPromptEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, keys, command, screen, status string }{
		"yes":                {keys: "Y\n", screen: `\| echo \$\(\(6\*7\)\).*42.*exit 0`, status: "used"},
		"enter":              {keys: "\n", screen: `said no.*exit 126`, status: "denied"},
		"ctrl-c":             {keys: "\x03", screen: `cancelled.*exit 130`, status: "withdrawn"},
		"approved elsewhere": {command: `"$SANDBOX" approvals approve $ID`, screen: `Approved by.*42.*exit 0`, status: "used"},
		"denied elsewhere":   {command: `"$SANDBOX" approvals deny $ID`, screen: `Denied by.*exit 126`, status: "denied"},
		"expired":            {config: "approval_expiry = '3s'", screen: `expired.*exit 126`, status: "expired"},
		"killed":             {command: `kill -9 $PID`, screen: `exit -9`, status: "pending"},
	} {
		t.Run(name, func(t *testing.T) {
			a := account(t, c.config)
			out := a.Exec(t, "", "python3", "-c", atPrompt, c.keys, c.command, a.Bin+"/sandbox", "run", "-l", "bash", "-c", "echo $((6*7))")
			require.Regexp(t, "(?s)"+c.screen, out.Stdout, out.Stderr)
			id, _, _ := strings.Cut(out.Stdout, " ")
			awaitStatus(t, a, id, c.status)
			assert.False(t, show(t, a, id).Waiting)
			assert.Equal(t, c.status == "used", strings.Contains(auditText(t, a), `"event":"outcome"`))
			assert.NotContains(t, auditText(t, a), `"flagged"`)
		})
	}
}

func TestACancelledCallWithdrawsItsRequest(t *testing.T) {
	a := account(t, "")
	server := connect(t, a, nil, "")
	var asked result
	require.NoError(t, server.Call(t.Context(), "run_code", rig.Bash("true"), &asked))
	assert.False(t, show(t, a, asked.ApprovalID).Waiting)
	ctx, cancel := context.WithCancel(t.Context())
	go server.Run(ctx, rig.Bash("true")) //nolint:errcheck // it is cancelled
	require.Equal(t, asked.ApprovalID, awaitWaiting(t, a))
	cancel()
	awaitStatus(t, a, asked.ApprovalID, "withdrawn")
}

// withDialog connects a client whose dialog calls answer with the pending approval's id.
func withDialog(t *testing.T, a *rig.Account, protocol string, answer func(ctx context.Context, id string) string) rig.MCP {
	return connect(t, a, &mcp.ClientOptions{ElicitationHandler: func(ctx context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		_, id, _ := strings.Cut(r.Params.Message, "(approval ")
		return &mcp.ElicitResult{Action: answer(ctx, id[:10])}, ctx.Err()
	}}, protocol)
}

func TestACallThatIsCancelledDuringItsDialogWithdrawsItsRequest(t *testing.T) {
	a, ids := account(t, ""), make(chan string, 1)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := withDialog(t, a, "2025-06-18", func(dialog context.Context, id string) string {
		ids <- id
		cancel()
		<-dialog.Done()
		return "cancel"
	}).Run(ctx, rig.Bash("true"))
	require.ErrorIs(t, err, context.Canceled)
	awaitStatus(t, a, <-ids, "withdrawn")
}

func TestAnOlderClientsDialogEndsWhenTheRequestIsDecidedElsewhere(t *testing.T) {
	a := account(t, "")
	got, err := withDialog(t, a, "2025-06-18", func(dialog context.Context, id string) string {
		approve(t, a, id)
		<-dialog.Done()
		return "cancel"
	}).Run(t.Context(), rig.Bash("echo ran"))
	require.NoError(t, err)
	assert.Equal(t, "ran\n", got.Stdout)
}

func TestCancellingARunThatHasEndedWithdrawsItsRequest(t *testing.T) {
	a := account(t, "")
	a.Wrapper = nil
	s := a.Serve(t)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, nil).
		Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: s.URL + "/mcp", HTTPClient: &http.Client{Transport: s.API}}, nil)
	require.NoError(t, err)
	defer session.Close()
	var asked result
	require.NoError(t, rig.MCP{ClientSession: session}.Call(t.Context(), "run_code", rig.Bash("true"), &asked))
	s.Want(t, 200, "POST /api/runs/"+rig.Decode[[]struct{ ID string }](t, s.Want(t, 200, "GET /api/runs", nil).Body)[0].ID+"/cancel", nil)
	assert.Equal(t, "withdrawn", show(t, a, asked.ApprovalID).Status)
}

func TestANoInADialogWinsOverAnApprovalElsewhere(t *testing.T) {
	a := account(t, "")
	got, err := withDialog(t, a, "2026-07-28", func(_ context.Context, id string) string {
		approve(t, a, id)
		return "decline"
	}).Run(t.Context(), rig.Bash("true"))
	require.NoError(t, err)
	assert.Equal(t, "denied", got.Status)
	assert.NotContains(t, auditText(t, a), `"event":"outcome"`)
}

func TestTheAPITellsEndingsApart(t *testing.T) {
	a := account(t, "")
	a.Wrapper = nil // the server must get the signal itself
	s := a.Serve(t)
	app := s.As(a.AddToken(t, "app"))
	type held struct {
		ID         string
		ApprovalID string `json:"approval_id"`
	}
	var runs []held
	for range 4 {
		runs = append(runs, rig.Decode[held](t, app.Want(t, 202, "POST /api/execute", rig.Bash("echo same")).Body))
	}
	s.Want(t, 200, "POST /api/approvals/"+runs[1].ApprovalID+"/approve", nil)
	s.Want(t, 200, "POST /api/approvals/"+runs[0].ApprovalID+"/deny", nil)
	app.Want(t, 200, "POST /api/runs/"+runs[2].ID+"/cancel", nil)
	for i, status := range []string{"denied", "ok", "cancelled"} {
		assert.Equal(t, status, rig.Decode[rig.Result](t, app.Stream(t, "GET /api/runs/"+runs[i].ID, nil).Until(t, "result", "")).Status)
	}
	require.Equal(t, runs[3].ApprovalID, awaitWaiting(t, a))
	require.Zero(t, a.CLI(t, "token", "revoke", "app").ExitCode)

	for i, want := range [][3]string{{"denied", "admin (http)", "Denied"}, {"used", "app (http)", runs[1].ID}, {"withdrawn", "app (http)", "cancelled"}, {"withdrawn", "(cli)", "revoked"}} {
		got := rig.Decode[approval](t, s.Want(t, 200, "GET /api/approvals/"+runs[i].ApprovalID, nil).Body)
		assert.Equal(t, []any{want[0], "used", false}, []any{got.Status, got.State, got.Waiting})
		assert.Contains(t, got.LastChange.By, want[1])
		assert.Contains(t, got.LastChange.Reason, want[2])
		s.Want(t, 409, "POST /api/approvals/"+runs[i].ApprovalID+"/approve", nil)
	}
	assert.Equal(t, 1, strings.Count(auditText(t, a), `"event":"outcome"`))
}

func TestAnApprovalThatCannotBeRecordedDoesNotCount(t *testing.T) {
	a := account(t, "")
	id := run(t, a, "-c", "true").ApprovalID
	require.NoError(t, os.Chmod(a.State+"/audit.jsonl", 0o400))
	assert.Regexp(t, `^sandbox: the approval \w+ was not approved, because that could not be recorded`, a.CLI(t, "approvals", "approve", id).Stderr)
	require.NoError(t, os.Chmod(a.State+"/audit.jsonl", 0o600))
	assert.Equal(t, "pending_approval", run(t, a, "-c", "true").Status)
}

func TestANotebookIsApprovedWithoutATerminal(t *testing.T) {
	a := account(t, "")
	path := a.Write(t, a.Work+"/n.ipynb", `{"nbformat": 4, "metadata": {}, "cells": [
		{"cell_type": "code", "source": "echo one | tee f"}, {"cell_type": "code", "source": "cat f; echo two"}]}`)
	before := a.Exec(t, "", "cat", path)
	asked := run(t, a, "--out", path, path)
	assert.Equal(t, before, a.Exec(t, "", "cat", path), "a notebook that did not run is not rewritten")
	require.Equal(t, "pending_approval", asked.Status)
	assert.Regexp(t, `(?s)echo one.*echo two`, a.CLI(t, "approvals", "show", asked.ApprovalID).Stdout)
	approve(t, a, asked.ApprovalID)
	out := a.CLI(t, "run", "-l", "bash", path)
	assert.Equal(t, rig.Output{Stdout: "one\none\ntwo\n"}, out)
	assert.Equal(t, "pending_approval", run(t, a, path).Status)
}
