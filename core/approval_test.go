package core_test

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// withClock runs a test on a fake clock, which jumps ahead whenever all goroutines wait.
func withClock(t *testing.T, test func(*testing.T, *core.Engine, *fakes)) {
	synctest.Test(t, func(t *testing.T) {
		e, f := newEngine(t)
		test(t, e, f)
	})
}

func approval(t *testing.T, e *core.Engine, id string) core.Approval {
	t.Helper()
	a, err := e.Approval(t.Context(), id)
	require.NoError(t, err)
	return a
}

// waiting starts a call that waits for its approval.
func waiting(ctx context.Context, t *testing.T, e *core.Engine, call core.Call) (id string, result <-chan core.Result) {
	asked, ended := make(chan string, 2), make(chan core.Result, 1)
	call.Ask = func(_ context.Context, a core.Approval, _ bool) time.Duration {
		asked <- a.ID
		return time.Hour
	}
	go func() {
		result, err := e.Run(ctx, call)
		assert.NoError(t, err)
		ended <- result
	}()
	return <-asked, ended
}

func TestEachWayThatAWaitEnds(t *testing.T) {
	for name, c := range map[string]struct {
		end            func(e *core.Engine, id string, cancel context.CancelCauseFunc) error
		status         core.ApprovalState
		result         core.Status
		log, by, about string
	}{
		"approved": {
			func(e *core.Engine, id string, _ context.CancelCauseFunc) error {
				return e.Decide(context.Background(), id, true, reviewer)
			},
			core.ApprovalUsed, core.StatusOK, "pending approved used ok", "alice (cli)", "Used by the run",
		},
		"denied": {
			func(e *core.Engine, id string, _ context.CancelCauseFunc) error {
				return e.Decide(context.Background(), id, false, reviewer)
			},
			core.ApprovalDenied, core.StatusDenied, "pending denied deny", "reviewer (cli)", "Denied by",
		},
		"cancelled": {
			func(_ *core.Engine, _ string, cancel context.CancelCauseFunc) error { cancel(nil); return nil },
			core.ApprovalWithdrawn, core.StatusCancelled, "pending withdrawn", "alice (cli)", "cancelled",
		},
		"revoked": {
			func(e *core.Engine, _ string, _ context.CancelCauseFunc) error {
				return e.RevokeToken(context.Background(), "app", reviewer)
			},
			core.ApprovalWithdrawn, core.StatusCancelled, "pending withdrawn", "reviewer (cli)", "revoked",
		},
		"expired": {
			func(*core.Engine, string, context.CancelCauseFunc) error { return nil },
			core.ApprovalExpired, core.StatusDenied, "pending expired", "", "nobody had decided",
		},
		"shut down": {
			func(_ *core.Engine, _ string, cancel context.CancelCauseFunc) error {
				cancel(core.Cancellation{KeepApproval: true})
				return nil
			},
			core.ApprovalPending, core.StatusCancelled, "pending", "", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
				_, err := e.AddToken(t.Context(), core.Token{Name: "app"})
				require.NoError(t, err)
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				call := callOf("ask")
				call.Token = "app"
				id, result := waiting(ctx, t, e, call)
				assert.True(t, approval(t, e, id).Waiting)

				require.NoError(t, c.end(e, id, cancel))
				assert.Equal(t, c.result, (<-result).Status)
				ended := approval(t, e, id)
				assert.Equal(t, []any{c.status, c.by, false, c.log}, []any{ended.Status, ended.LastChange.By, ended.Waiting, f.log()})
				assert.Contains(t, ended.LastChange.Reason, c.about)
				assert.Equal(t, c.result == core.StatusOK, len(f.ran) == 1)
				for _, record := range f.records {
					assert.False(t, record.Flagged)
				}
				if c.status != core.ApprovalPending {
					assert.Error(t, e.Decide(t.Context(), id, true, reviewer))
					assert.NotEqual(t, id, mustRun(t, e, call).ApprovalID)
				}
			})
		})
	}
}

func approved(t *testing.T, e *core.Engine) string {
	id := mustRun(t, e, callOf("ask")).ApprovalID
	require.NoError(t, e.Decide(t.Context(), id, true, reviewer))
	return id
}

func TestAnUnusedApprovalExpires(t *testing.T) {
	withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
		id := approved(t, e)
		time.Sleep(core.DefaultApprovalExpiry)
		assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, callOf("ask")).Status)
		assert.Equal(t, "pending approved expired pending", f.log())
		assert.Contains(t, approval(t, e, id).LastChange.Reason, "not sent again")
	})
}

func TestNoChangeTakesEffectUnrecorded(t *testing.T) {
	withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
		ready, pending := approved(t, e), mustRun(t, e, callOf("ask too")).ApprovalID
		f.auditErr = errFull
		assert.ErrorIs(t, e.Decide(t.Context(), pending, true, reviewer), errFull)
		assert.ErrorIs(t, e.Decide(t.Context(), pending, false, reviewer), errFull)
		assert.ErrorIs(t, e.Withdraw(t.Context(), pending, core.Cancellation{}), errFull)
		for _, code := range []string{"ask", "ask anew"} {
			_, err := e.Run(t.Context(), callOf(code))
			assert.ErrorIs(t, err, errFull)
		}
		listed, err := e.PendingApprovals(t.Context())
		require.NoError(t, err)
		require.Len(t, listed, 1)
		assert.Equal(t, pending, listed[0].ID)
		assert.Equal(t, core.ApprovalApproved, approval(t, e, ready).Status)

		time.Sleep(core.DefaultApprovalExpiry)
		assert.Equal(t, core.ApprovalExpired, approval(t, e, ready).Status)
		f.auditErr = nil
		assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, callOf("ask")).Status)
		assert.Equal(t, "pending approved pending expired expired pending", f.log())
		assert.Empty(t, f.ran)
	})
}

func TestIdenticalWaitingRequestsHaveAnApprovalEach(t *testing.T) {
	withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
		first, firstResult := waiting(t.Context(), t, e, callOf("ask"))
		second, secondResult := waiting(t.Context(), t, e, callOf("ask"))
		require.NotEqual(t, first, second)
		require.NoError(t, e.Decide(t.Context(), second, true, reviewer))
		assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, callOf("ask")).Status, "a third takes neither")
		assert.Equal(t, core.StatusOK, (<-secondResult).Status)
		require.NoError(t, e.Decide(t.Context(), first, false, reviewer))
		assert.Equal(t, core.StatusDenied, (<-firstResult).Status)
		assert.Len(t, f.ran, 1)
	})
}

func TestAnApprovalIsUsedUpOnlyIfCodeMayHaveStarted(t *testing.T) {
	for _, c := range []struct {
		outcome core.Outcome
		err     error
		want    core.ApprovalState
	}{
		{err: core.Errorf(core.ErrNotStarted, "no box"), want: core.ApprovalApproved},
		{err: core.ErrNotReady, want: core.ApprovalApproved},
		{outcome: core.Outcome{Status: core.StatusTimeout, InBuild: true}, want: core.ApprovalApproved},
		{err: errFull, want: core.ApprovalUsed},
		{outcome: core.Outcome{Status: core.StatusError}, want: core.ApprovalUsed},
	} {
		e, f := newEngine(t)
		id := approved(t, e)
		f.execute = func(context.Context, core.Job) (core.Outcome, error) { return c.outcome, c.err }
		_, err := e.Run(t.Context(), callOf("ask"))
		assert.ErrorIs(t, err, c.err)
		assert.Equal(t, c.want, approval(t, e, id).Status, c)
		assert.Equal(t, c.want == core.ApprovalApproved, approval(t, e, id).Code == "ask", c)
		f.execute = nil
		assert.Equal(t, c.want == core.ApprovalApproved, mustRun(t, e, callOf("ask")).Status == core.StatusOK, c)
	}
}

func TestANoNeverRunsAnything(t *testing.T) {
	withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
		call := callOf("ask")
		call.Answer = &core.Answer{ApprovalID: approved(t, e)}
		assert.Equal(t, core.StatusDenied, mustRun(t, e, call).Status)
		assert.Equal(t, core.ApprovalWithdrawn, approval(t, e, call.Answer.ApprovalID).Status)

		call.Answer = nil
		call.Prompt = func(ctx context.Context, a core.Approval) (bool, bool) {
			assert.NoError(t, e.Decide(ctx, a.ID, true, reviewer))
			<-ctx.Done()
			return false, true
		}
		assert.Equal(t, core.StatusDenied, mustRun(t, e, call).Status)

		call.Answer, call.Prompt = &core.Answer{ApprovalID: mustRun(t, e, callOf("ask")).ApprovalID}, nil
		f.mode = core.Permissive
		assert.Equal(t, core.StatusDenied, mustRun(t, e, call).Status, "though the policy no longer asks")
		assert.Empty(t, f.ran)
	})
}

func TestAYesCountsOnlyForItsOwnRequest(t *testing.T) {
	e, _ := newEngine(t)
	answer := &core.Answer{ApprovalID: mustRun(t, e, callOf("ask")).ApprovalID, Approve: true}
	other, same := callOf("ask something else"), callOf("ask")
	other.Answer, same.Answer = answer, answer
	assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, other).Status)
	assert.Equal(t, core.StatusOK, mustRun(t, e, same).Status)
	assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, same).Status)
}

func TestAPromptEndsAtExpiry(t *testing.T) {
	withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
		call := callOf("ask")
		call.Prompt = func(ctx context.Context, _ core.Approval) (bool, bool) {
			<-ctx.Done()
			return false, false
		}
		assert.Contains(t, mustRun(t, e, call).Message, "expired")
		assert.Equal(t, "pending expired", f.log())
	})
}

func TestAnApprovalThatIsNoLongerNeededIsWithdrawn(t *testing.T) {
	withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
		id, result := waiting(t.Context(), t, e, callOf("ask"))
		f.set(func() { f.mode = core.Permissive })
		require.NoError(t, e.Decide(t.Context(), id, true, reviewer))
		assert.Equal(t, core.StatusOK, (<-result).Status)
		assert.Equal(t, "pending approved withdrawn allow ok", f.log())
	})
}

func TestAStoreWithOnlyTheBasicMethodsWorks(t *testing.T) {
	withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
		e.Approvals = struct{ core.Approvals }{e.Approvals}
		for _, approve := range []bool{true, false} {
			id, result := waiting(t.Context(), t, e, callOf("ask"))
			require.NoError(t, e.Decide(t.Context(), id, approve, reviewer))
			assert.Equal(t, approve, (<-result).Status == core.StatusOK)
		}
		assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, callOf("ask")).Status)
		assert.Equal(t, "pending approved used ok pending denied deny pending", f.log())
	})
}

func TestALateNoDoesNotReviveAUsedApproval(t *testing.T) {
	e, f := newEngine(t)
	late := callOf("ask")
	late.Answer = &core.Answer{ApprovalID: approved(t, e)}
	require.Equal(t, core.StatusOK, mustRun(t, e, callOf("ask")).Status)
	assert.Equal(t, core.StatusDenied, mustRun(t, e, late).Status)
	assert.Equal(t, core.StatusPendingApproval, mustRun(t, e, callOf("ask")).Status)
	assert.Len(t, f.ran, 1)
}

func TestIdenticalDialogsHaveAnApprovalEach(t *testing.T) {
	e, _ := newEngine(t)
	call := callOf("ask")
	call.Dialog = func(core.Approval) bool { return true }
	first, second := mustRun(t, e, call).ApprovalID, mustRun(t, e, call).ApprovalID
	require.NotEqual(t, first, second)
	call.Answer = &core.Answer{ApprovalID: second, Dismissed: true}
	assert.Equal(t, second, mustRun(t, e, call).ApprovalID)
	call.Answer = &core.Answer{ApprovalID: second, Approve: true}
	assert.Equal(t, core.StatusOK, mustRun(t, e, call).Status)
	assert.Equal(t, core.ApprovalPending, approval(t, e, first).Status)
}

func TestAWaitEndsWithItsCauseWhenTheDatabaseIsMoved(t *testing.T) {
	withClock(t, func(t *testing.T, e *core.Engine, f *fakes) {
		_, result := waiting(t.Context(), t, e, callOf("ask"))
		synctest.Wait()
		require.NoError(t, os.Rename(f.database, f.database+".old"))
		assert.Contains(t, (<-result).Message, "moved or replaced")
		assert.Equal(t, "pending withdrawn", f.log())
	})
}
