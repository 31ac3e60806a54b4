package compat

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func stop(t *testing.T, s *rig.Server, signal syscall.Signal) {
	t.Helper()
	require.NoError(t, s.Signal(signal))
	assert.Equal(t, signal == syscall.SIGTERM, s.Wait() == nil)
}

// held prints a line before and after the sleeper, which the test ends.
func held(sleeper rig.Sleeper) object {
	return with(bash("echo before; { "+string(sleeper)+"; } 2>/dev/null; echo after"), "wall_time_limit", 300, "expected_output", "before\nafter")
}

func TestAcceptedSubmissionsSurviveARestart(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			a, sleeper := newAccount(t, ""), rig.NewSleeper()
			first := serve(t, a, "--concurrency", "1")
			app, leaked := first.As(a.AddToken(t, "app")), first.As(a.AddToken(t, "leaked", "--caller", "app"))
			tokens := accept(t, app, bash("echo early"), held(sleeper), bash("echo late"))
			revoked := accept(t, leaked, bash("echo revoked"))[0]
			sleeper.Await(t)
			early := read(t, app, tokens[0])
			stop(t, first, signal)
			rig.Vanishes(t, "sleepers", sleeper.Processes)
			require.Zero(t, a.CLI(t, "token", "revoke", "leaked").ExitCode)
			a.AddToken(t, "leaked", "--caller", "app")

			app = serve(t, a).As(app.Token)
			require.NoError(t, syscall.Kill(sleeper.Await(t).PID, syscall.SIGTERM))
			assertHas(t, verdict(t, app, tokens[1]), object{"status.id": 3, "stdout": "before\nafter\n"}, "interrupted")
			assertHas(t, verdict(t, app, tokens[2]), object{"stdout": "late\n"}, "waiting")
			assertHas(t, verdict(t, app, revoked), object{"status.id": 13, "message": "~revoked", "stdout": nil}, "revoked")
			assertHas(t, early, object{"stdout": "early\n"}, "finished")
			assert.Equal(t, early, read(t, app, tokens[0]))
		})
	}
}

func TestAnApprovalGivenWhileTheServerIsDownRunsItsSubmission(t *testing.T) {
	a := newAccount(t, `approval = "always"`)
	first := serve(t, a, "--concurrency", "1")
	tokens := accept(t, first.API, bash("echo same"), bash("echo same"))
	for _, token := range tokens {
		waiting := poll(t, first.API, token, func(got object) bool { return got["message"] != nil })
		assertHas(t, waiting, object{"status.id": 1, "message": "~sandbox approvals approve"}, "pending")
	}
	pending := call[[]object](t, first.API, 200, "GET /api/approvals", nil)
	stop(t, first, syscall.SIGTERM)
	for _, approval := range pending {
		decision := map[any]string{"Judge0 submission " + tokens[0]: "deny", "Judge0 submission " + tokens[1]: "approve"}[approval["title"]]
		require.Zero(t, a.CLI(t, "approvals", decision, approval["id"].(string)).ExitCode)
	}

	api := serve(t, a).As(first.Token)
	assertHas(t, verdict(t, api, tokens[0]), object{"status.id": 6, "compile_output": "~said no"}, "denied")
	assertHas(t, verdict(t, api, tokens[1]), object{"status.id": 3, "stdout": "same\n"}, "approved")
	assert.Equal(t, 1, a.Executions(t))
}

func TestCallbacksAreRepeatedOverARestartAndFollowNoRedirect(t *testing.T) {
	var unlistedCalls atomic.Int32
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { unlistedCalls.Add(1) }))
	t.Cleanup(unlisted.Close)
	calls, answers := make(chan string), make(chan int)
	listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, unlisted.URL, http.StatusTemporaryRedirect)
			return
		}
		assert.Equal(t, "PUT /done?key=1", r.Method+" "+r.RequestURI)
		select {
		case calls <- string(body):
		case <-r.Context().Done():
			return
		}
		select {
		case status := <-answers:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(listed.Close)
	next := func() object {
		select {
		case body := <-calls:
			return rig.Decode[object](t, body)
		case <-time.After(rig.CallLimit):
			require.FailNow(t, "there was no callback")
			return nil
		}
	}

	a := newAccount(t, "callback_hosts = ['"+listed.Listener.Addr().String()+"']")
	first := serve(t, a)
	call[object](t, first.API, 422, submit, with(bash("true"), "callback_url", unlisted.URL))
	accept(t, first.API, with(bash("true"), "callback_url", listed.URL+"/moved"))
	require.Eventually(t, func() bool { return strings.Contains(first.Log(), "answered with 307") }, rig.CallLimit, 50*time.Millisecond)
	assert.Zero(t, unlistedCalls.Load())

	token := accept(t, first.API, with(bash("echo hi"), "callback_url", listed.URL+"/done?key=1"))[0]
	sent := next()
	assertHas(t, sent, object{"token": token, "stdout": encode("hi\n"), "status.id": 3}, "callback")
	stop(t, first, syscall.SIGKILL)
	serve(t, a)
	for _, status := range []int{http.StatusBadGateway, http.StatusOK} {
		assert.Equal(t, sent, next())
		select {
		case answers <- status:
		case <-time.After(rig.Patience):
		}
	}
	assert.Equal(t, 2, a.Executions(t), "the code did not run again")
}
