package http

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestRacingApprovalsRunTheCodeOnce(t *testing.T) {
	a := newAccount(t, askAlways)
	s := a.Serve(t)
	app, reviewer := s.As(a.AddToken(t, "app")).For("one"), s.As(a.AddToken(t, "reviewer", "--role", "approve", "--caller", "app"))
	inbox := reviewer.Stream(t, "GET /api/events", nil)
	reply := app.Want(t, 202, "POST /api/execute", rig.Bash("echo once"))
	held := rig.Decode[run](t, reply.Body)
	assert.Equal(t, "pending_approval", get[run](t, app, reply.Header.Get("Location")).State)
	inbox.Until(t, "approvals", "")
	assert.Equal(t, "echo once", get[object](t, reviewer, "/api/approvals/"+held.ApprovalID)["code"])

	statuses := make([]int, 4)
	var racers sync.WaitGroup
	for i := range statuses {
		racers.Go(func() {
			reply, _ := reviewer.Try(t.Context(), "POST /api/approvals/"+held.ApprovalID+"/approve", nil)
			statuses[i] = reply.Status
		})
	}
	racers.Wait()
	assert.ElementsMatch(t, []int{200, 409, 409, 409}, statuses)
	assert.Equal(t, "once\n", resultOf(t, app, held.ID).Stdout)
	assert.NotEqual(t, held.ApprovalID, submitForApproval(t, app, "POST /api/execute", rig.Bash("echo once")).ApprovalID)
	assert.Equal(t, 1, a.Executions(t))
	assert.Contains(t, s.Want(t, 200, "GET /api/audit?run="+held.ID, nil).Body, `"approver":"reviewer (http)"`)
}

func TestWaitingRunsHoldNoSlot(t *testing.T) {
	a := newAccount(t, askAlways)
	s := a.Serve(t, "--concurrency", "1", "--queue", "1")
	var held []run
	for _, code := range []string{"echo 0", "echo 1", "echo 2", "echo 3"} {
		held = append(held, submitForApproval(t, s.API, "POST /api/execute", rig.Bash(code)))
	}
	require.Zero(t, a.CLI(t, "approvals", "approve", held[3].ApprovalID).ExitCode)
	assert.Equal(t, "3\n", resultOf(t, s.API, held[3].ID).Stdout)
	s.Want(t, 200, "POST /api/approvals/"+held[0].ApprovalID+"/deny", nil)
	assert.Equal(t, "denied", resultOf(t, s.API, held[0].ID).Status)
	assert.Equal(t, 1, a.Executions(t))
}

func TestWhatWithdrawsAnApproval(t *testing.T) {
	a := newAccount(t, askAlways)
	s := a.Serve(t)
	for _, route := range []string{"POST RUN/cancel", "PATCH ARTIFACT", "PUT ARTIFACT", "DELETE ARTIFACT"} {
		artifact := save(t, s.API, "echo old")
		held := submitForApproval(t, s.API, "POST "+artifact+"/execute", nil)
		assert.Equal(t, "A title", get[object](t, s.API, "/api/approvals/"+held.ApprovalID)["title"])
		reply, err := s.Try(t.Context(), strings.NewReplacer("RUN", "/api/runs/"+held.ID, "ARTIFACT", artifact).Replace(route), object{"title": "New"})
		require.NoError(t, err)
		require.Less(t, reply.Status, 300, reply.Body)
		assert.Empty(t, get[[]object](t, s.API, "/api/approvals"), route)
		s.Want(t, 409, "POST /api/approvals/"+held.ApprovalID+"/approve", nil)
		assert.Equal(t, "cancelled", resultOf(t, s.API, held.ID).Status)
	}
	stream := s.Stream(t, "POST /api/execute", rig.Bash("true"))
	stream.Until(t, "run", "pending_approval")
	require.NoError(t, stream.Close())
	rig.Vanishes(t, "approvals", func() []object { return get[[]object](t, s.API, "/api/approvals") })
	assert.Zero(t, a.Executions(t))
}

func TestAcknowledgedWritesSurviveAKill(t *testing.T) {
	a := newAccount(t, askAlways)
	s := a.Serve(t)
	kill := func() {
		require.NoError(t, s.Signal(syscall.SIGKILL))
		require.Error(t, s.Wait())
		token := s.Token
		s = a.Serve(t)
		s.Token = token
	}
	artifact, changed := save(t, s.API, "echo kept"), save(t, s.API, "echo old")
	approvals := []run{submitForApproval(t, s.API, "POST "+artifact+"/execute", nil), submitForApproval(t, s.API, "POST "+changed+"/execute", nil)}
	kill()
	for _, held := range approvals {
		s.Want(t, 200, "POST /api/approvals/"+held.ApprovalID+"/approve", nil)
	}
	s.Want(t, 200, "PATCH "+changed, object{"title": "Same code"})
	kill()
	assert.Equal(t, "Same code", get[object](t, s.API, changed)["title"])
	submitForApproval(t, s.API, "POST "+changed+"/execute", nil)
	assert.Contains(t, s.Want(t, 200, "POST "+artifact+"/execute", nil).Body, `"output":"kept\n"`)
	submitForApproval(t, s.API, "POST "+artifact+"/execute", nil)
}
