package core_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func mustRun(t *testing.T, e *core.Engine, call core.Call) core.Result {
	t.Helper()
	result, err := e.Run(t.Context(), call)
	require.NoError(t, err)
	return result
}

func TestTheDecisionIsRecordedBeforeTheCodeRuns(t *testing.T) {
	e, f := newEngine(t)
	f.execute = func(context.Context, core.Job) (core.Outcome, error) {
		assert.Equal(t, "allow", f.log())
		return core.Outcome{Status: core.StatusError, ExitCode: 3}, nil
	}
	assert.Equal(t, 3, mustRun(t, e, callOf("x")).ExitCode)
	assert.Equal(t, "allow error", f.log())
}

func TestNothingRunsUnlessAllowedAndRecorded(t *testing.T) {
	e, f := newEngine(t)
	assert.Equal(t, core.StatusDenied, mustRun(t, e, callOf("deny")).Status)
	assert.Equal(t, core.StatusDenied, mustRun(t, e, callOf("broken policy")).Status)
	_, err := e.Run(t.Context(), callOf(" "))
	assert.ErrorIs(t, err, core.ErrBadRequest)
	f.auditErr = errFull
	_, err = e.Run(t.Context(), callOf("x"))
	assert.ErrorIs(t, err, errFull)
	assert.Empty(t, f.ran)
	assert.Equal(t, "deny deny", f.log())
}

func TestAFailedExecutionHasAnOutcome(t *testing.T) {
	e, f := newEngine(t)
	f.execute = func(context.Context, core.Job) (core.Outcome, error) { return core.Outcome{}, errFull }
	_, err := e.Run(t.Context(), callOf("x"))
	assert.ErrorIs(t, err, errFull)
	assert.Equal(t, "allow failed", f.log())
}

func notebookOf(cells ...string) core.Call {
	call := callOf("")
	call.Notebook = &core.Notebook{Cells: cells}
	return call
}

func TestANotebookIsApprovedOnceAndAsAWhole(t *testing.T) {
	e, f := newEngine(t)
	notebook := notebookOf("one", "ask two", " ", "ask three")
	id := mustRun(t, e, notebook).ApprovalID
	assert.Empty(t, f.ran)
	assert.Equal(t, "--- code cell 1 ---\none\n--- code cell 2 ---\nask two\n--- code cell 4 ---\nask three\n", approval(t, e, id).Code)
	require.NoError(t, e.Decide(t.Context(), id, true, reviewer))

	for _, other := range []core.Call{notebookOf("one", "ask two", " ", "ask four"), notebookOf("one\n--- code cell 2 ---\nask two", "", "", "ask three"), callOf("ask two")} {
		assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, other).Status)
	}
	assert.Equal(t, core.StatusOK, mustRun(t, e, notebook).Status)
	assert.Equal(t, []string{"one", "ask two", "ask three"}, f.ran)
	assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, notebook).Status)
}

func TestANotebookStopsAtTheFirstRefusedCell(t *testing.T) {
	e, f := newEngine(t)
	assert.Equal(t, core.StatusDenied, mustRun(t, e, notebookOf("one", "deny", "ask")).Status)
	assert.Equal(t, []string{"one"}, f.ran)
}
