package runs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// fakeService takes as long as a call's timeout. A call whose code starts with "ask" waits a minute for a person first.
// Every secret is the token of the caller of that name, until it is revoked.
type fakeService struct {
	core.Service
	core.Tokens

	mu      sync.Mutex
	ran     []string
	revoked string
}

func (f *fakeService) Run(ctx context.Context, call core.Call) (core.Result, error) {
	asks := strings.HasPrefix(call.Code, "ask")
	if asks {
		call.Ticket.Suspend(ctx, core.Approval{ID: "id"})
		sleep(ctx, time.Minute)
	}
	if asks || !call.Ticket.Next() {
		if err := call.Ticket.Resume(ctx); err != nil {
			return core.Result{}, err
		}
	}
	if call.Code == "fail" {
		return core.Result{}, errors.New("can't read /home/someone/file")
	}
	f.note(call.Code)
	sleep(ctx, time.Duration(call.Timeout)*time.Second)
	return core.Result{Status: core.StatusOK, Stdout: call.Stdin}, ctx.Err()
}

func (f *fakeService) note(what string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ran = append(f.ran, what)
}

func (f *fakeService) CloseSession(context.Context, core.Caller, string) error {
	f.note("close")
	return nil
}

func (f *fakeService) PendingApprovals(context.Context) ([]core.Approval, error) { return nil, nil }

func (f *fakeService) Authenticate(_ context.Context, secret string) (core.Token, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if secret == f.revoked {
		return core.Token{}, core.ErrNotFound
	}
	return core.Token{Name: secret, Caller: secret, Roles: []core.Role{core.RoleRun}}, nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// fixture is a manager on a fake clock.
type fixture struct {
	*Manager
	t       *testing.T
	service *fakeService
}

func withManager(t *testing.T, limits Limits, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		service := &fakeService{}
		f := fixture{New(Options{Service: service, Tokens: service, Limits: limits}), t, service}
		test(t, f)
		<-f.Drain(0)
	})
}

// as takes a letter for the app, and the rest for its end user.
func (f fixture) as(name string) *Client {
	c, err := f.Authenticate(f.t.Context(), name[:1], "test", name[1:])
	require.NoError(f.t, err)
	return c
}

func (f fixture) start(name string, request core.Request) *Run {
	r, _, err := f.as(name).Start(f.t.Context(), Submission{Call: core.Call{Request: request}})
	require.NoError(f.t, err)
	synctest.Wait()
	return r
}

var long = core.Request{Timeout: 600}

func TestALoneCallerFillsTheSlotsAndANewcomerStillStarts(t *testing.T) {
	withManager(t, Limits{Slots: 4, Reserve: 4, Queue: 100}, func(t *testing.T, f fixture) {
		for i := range 16 {
			assert.Equal(t, i < 4, f.start("a1", long).Info().State == Running)
		}
		assert.Equal(t, Finished, f.start("a2", core.Request{}).Info().State)
		for i := range 16 {
			assert.Equal(t, i < 2, f.start(fmt.Sprint("a-invented-", i), long).Info().State == Running)
		}
		assert.Equal(t, Finished, f.start("b1", core.Request{}).Info().State)
	})
}

func TestCallsToASessionRunInOrderAndWaitWithoutASlot(t *testing.T) {
	withManager(t, Limits{Slots: 2, Queue: 100}, func(t *testing.T, f fixture) {
		var want []string
		for i := range 10 {
			want = append(want, fmt.Sprint(i))
			r := f.start("a1", core.Request{Code: want[i], Session: "s", Timeout: float64(10 - i)})
			assert.Equal(t, i == 0, r.Info().State == Running)
		}
		running, waiting := f.Load()
		assert.Equal(t, []int{1, 9}, []int{running, waiting})
		require.NoError(t, f.as("a1").CloseSession(t.Context(), core.Caller{}, "s"))
		assert.Equal(t, append(want, "close"), f.service.ran)
	})
}

func TestACallThatWaitsForAPersonKeepsItsPlaceButNoSlot(t *testing.T) {
	withManager(t, Limits{Slots: 1, Queue: 100}, func(t *testing.T, f fixture) {
		var all []*Run
		for _, code := range []string{"ask 1", "2", "ask 3"} {
			all = append(all, f.start("a1", core.Request{Code: code, Session: "s"}))
		}
		assert.Equal(t, []State{Pending, Queued, Pending}, []State{all[0].Info().State, all[1].Info().State, all[2].Info().State})
		assert.Equal(t, Finished, f.start("a1", core.Request{Code: "other"}).Info().State)
		require.NoError(t, f.as("a1").CloseSession(t.Context(), core.Caller{}, "s"))
		assert.Equal(t, []string{"other", "ask 1", "2", "ask 3", "close"}, f.service.ran)
	})
}

func TestAQueuedRunEndsWithItsToken(t *testing.T) {
	withManager(t, Limits{Slots: 1, Queue: 100}, func(t *testing.T, f fixture) {
		f.start("a1", long)
		r := f.start("b1", core.Request{Code: "late"})
		f.service.revoked = "b"
		<-r.done
		_, result, err := r.Snapshot()
		require.NoError(t, err)
		assert.Contains(t, result.Message, core.TokenRevoked)
		assert.NotContains(t, f.service.ran, "late")
	})
}

func TestHistoryIsTakenFromWhoeverHasTheMost(t *testing.T) {
	withManager(t, Limits{Slots: 1, Queue: 100}, func(t *testing.T, f fixture) {
		go f.Maintain(t.Context())
		f.start("a2", core.Request{Stdin: "kept"})
		f.start("b1", core.Request{Stdin: "kept"})
		first := f.start("a1", core.Request{})
		for range maxFinishedRuns {
			f.start("a1", core.Request{})
		}
		assert.Len(t, f.as("a1").List(), maxFinishedRuns-2)
		_, _, err := first.Snapshot()
		assert.ErrorIs(t, err, core.ErrNotFound)

		large := strings.Repeat("x", maxFinishedBytes/8)
		for range 9 {
			f.start("c1", core.Request{Stdin: large})
		}
		assert.Len(t, f.as("c1").List(), 7)
		assert.Len(t, f.as("a2").List(), 1)
		assert.Len(t, f.as("b1").List(), 1)

		time.Sleep(maxFinishedAge + time.Minute)
		assert.Empty(t, f.registry.matching(func(*Run) bool { return true }))
	})
}

func TestAClientSeesOnlyItsOwnAndNoneOfTheHost(t *testing.T) {
	withManager(t, Limits{Slots: 1}, func(t *testing.T, f fixture) {
		r := f.start("a1", core.Request{Code: "fail"})
		assert.EqualError(t, r.Info().Err, "can't read [path]")
		for _, other := range []string{"a2", "a", "b1"} {
			_, err := f.as(other).Find(r.id)
			assert.ErrorIs(t, err, core.ErrNotFound)
		}
		for _, call := range []core.Call{{Answer: &core.Answer{Approve: true}}, {Request: core.Request{Files: []core.File{{From: "x"}}}}} {
			_, err := f.as("a1").Run(t.Context(), call)
			assert.ErrorIs(t, err, core.ErrForbidden)
		}
	})
}

func TestDrainEndsWaitsAtOnceAndRunsAfterTheGrace(t *testing.T) {
	withManager(t, Limits{Slots: 2}, func(t *testing.T, f fixture) {
		pending, running, began := f.start("a1", core.Request{Code: "ask"}), f.start("a1", long), time.Now()
		drained := f.Drain(5 * time.Second)
		synctest.Wait()
		assert.Equal(t, []State{Finished, Running}, []State{pending.Info().State, running.Info().State})
		_, err := f.Local().Run(t.Context(), core.Call{})
		assert.ErrorIs(t, err, core.ErrUnavailable)
		<-drained
		assert.Equal(t, 5*time.Second, time.Since(began))
	})
}

func TestCallsBehindAPendingOneCountAgainstTheQueue(t *testing.T) {
	withManager(t, Limits{Slots: 1, Queue: 3}, func(t *testing.T, f fixture) {
		f.start("a1", core.Request{Code: "ask", Session: "s"})
		for i := range 10 {
			assert.Equal(t, i >= 3, errors.Is(f.start("a1", core.Request{Session: "s"}).Info().Err, core.ErrBusy), i)
		}
		f.start("b1", long)
		assert.Equal(t, Queued, f.start("b1", long).Info().State)
	})
}

func TestAnEndUserKeepsToItsOwnBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bounds := make(chan int)
		defer close(bounds)
		q := newQueue(Limits{Slots: 64, Queue: 100, PerUser: bounds})
		setBound := func(most int) { bounds <- most; synctest.Wait() }
		join := func(user string) {
			_, err := q.join(core.SessionID{Owner: core.Caller{User: user}}, toRun)
			require.NoError(t, err)
		}
		setBound(2)
		for range 6 {
			join("a")
		}
		assert.Equal(t, 2, q.running)
		join("b")
		assert.Equal(t, 3, q.running)
		setBound(4)
		assert.Equal(t, 5, q.running, "a higher bound starts waiting runs at once")
	})
}
