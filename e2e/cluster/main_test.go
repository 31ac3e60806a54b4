// Package cluster tests serve with workers on NATS, each a process of its own.
package cluster

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for a worker to be missed.
	_ = flag.Set("test.parallel", "32")
	rig.Main(m)
}

const execute = "POST /api/execute"

// cluster is a dispatcher and its NATS. Each machine is an account.
type cluster struct {
	*rig.Server
	nats       *rig.NATS
	dispatcher *rig.Account
}

// newCluster has no worker yet.
func newCluster(t *testing.T, config string) *cluster {
	t.Parallel()
	c := &cluster{nats: rig.NewNATS(t), dispatcher: machine(t, config)}
	c.nats.Start(t)
	c.Server = c.dispatcher.Serve(t, "--nats", c.nats.URL)
	return c
}

func machine(t *testing.T, config string) *rig.Account {
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	a.Configure(t, config)
	// Two languages are enough, and the others make each worker's start and each doctor's greetings slow.
	for _, plugin := range []string{"go", "rust", "javascript", "cc", "java"} {
		require.NoError(t, os.Remove(a.Bin+"/sandbox-plugin-"+plugin))
	}
	return a
}

type worker struct {
	*rig.Daemon
	machine *rig.Account
	name    string
}

func (c *cluster) work(t *testing.T, on *rig.Account, slots int) worker {
	daemon := on.StartWorker(t, "--nats", c.nats.URL, "--slots", strconv.Itoa(slots))
	return worker{daemon, on, daemon.Await(t, `worker (\w+) takes`)[1]}
}

// freeze is what the others see of a machine that has lost its power: its connections stay open.
func (w worker) freeze(t *testing.T) {
	require.NoError(t, w.Signal(syscall.SIGSTOP))
	t.Cleanup(w.Kill)
}

func (c *cluster) run(t *testing.T, request any) rig.Result {
	t.Helper()
	return rig.Decode[rig.Result](t, c.Want(t, http.StatusOK, execute, request).Body)
}

func (c *cluster) stdout(t *testing.T, request any) string {
	t.Helper()
	result := c.run(t, request)
	rig.RequireStatus(t, "ok", result)
	return result.Stdout
}

func (c *cluster) unavailable(t *testing.T, request any) string {
	t.Helper()
	return rig.Decode[rig.Problem](t, c.Want(t, http.StatusServiceUnavailable, execute, request).Body).Detail
}

// resumes waits until the request succeeds.
func (c *cluster) resumes(t *testing.T, request rig.Request) {
	t.Helper()
	require.EventuallyWithT(t, func(e *assert.CollectT) {
		result, err := c.Run(t.Context(), request)
		assert.NoError(e, err)
		assert.Equal(e, "ok", result.Status)
	}, rig.Patience, 100*time.Millisecond)
}

// awaitGauges waits until one scrape has all these values.
func (c *cluster) awaitGauges(t *testing.T, want map[string]int) {
	t.Helper()
	require.EventuallyWithT(t, func(e *assert.CollectT) {
		reply, err := c.Try(t.Context(), "GET /metrics", nil)
		assert.NoError(e, err)
		for name, value := range want {
			assert.Equal(e, fmt.Sprint(name, " ", value), regexp.MustCompile(`(?m)^`+name+` .*$`).FindString(reply.Body))
		}
	}, rig.Patience, 100*time.Millisecond)
}

const (
	workers = "sandbox_workers"
	busy    = "sandbox_worker_slots_busy"
	queued  = "sandbox_nats_queue_depth"
	natsUp  = "sandbox_nats_up"
)

// heldRun prints "before", waits until it is released, and prints "after".
type heldRun struct {
	rig.Events
	sleeper rig.Sleeper
	id      string
	// pid is that of the sleeper, in the latest attempt.
	pid int
}

// call is a request with a session.
type call struct {
	rig.Request
	Session string `json:"session,omitempty"`
}

// hold sends a run, which does the call's Bash code first. It may have to wait for a worker.
func (c *cluster) hold(t *testing.T, first call) heldRun {
	t.Helper()
	return holdAs(t, c.API, first)
}

func holdAs(t *testing.T, api rig.API, first call) heldRun {
	t.Helper()
	sleeper := rig.NewSleeper()
	first.Language, first.Timeout = "bash", 300
	first.Code += fmt.Sprintf("\necho before; { %s; } 2>/dev/null; echo after", sleeper)
	events := api.Stream(t, execute, first)
	return heldRun{Events: events, sleeper: sleeper, id: rig.Decode[rig.Result](t, events.Until(t, "run", "")).ID}
}

// underWay returns once a new attempt waits to be released, and its caller has had its first output.
func (h heldRun) underWay(t *testing.T) heldRun {
	t.Helper()
	h.Until(t, "stdout", "before")
	stale := h.pid
	require.Eventually(t, func() bool {
		for _, process := range h.sleeper.Processes() {
			if process.PID != stale {
				h.pid = process.PID
			}
		}
		return h.pid != stale
	}, rig.Patience, 100*time.Millisecond)
	return h
}

func (h heldRun) result(t *testing.T) rig.Result {
	t.Helper()
	return rig.Decode[rig.Result](t, h.Until(t, "result", ""))
}

// release lets the run finish, which it must do with its output once.
func (h heldRun) release(t *testing.T) {
	t.Helper()
	require.NoError(t, syscall.Kill(h.pid, syscall.SIGTERM))
	result := h.result(t)
	rig.RequireStatus(t, "ok", result)
	assert.Equal(t, "before\nafter\n", result.Stdout)
	assert.Empty(t, result.Stderr)
}

// failure is why the run ended with a 503.
func (h heldRun) failure(t *testing.T) string {
	t.Helper()
	problem := rig.Decode[rig.Problem](t, h.Until(t, "error", ""))
	assert.Equal(t, http.StatusServiceUnavailable, problem.Status)
	return problem.Detail
}

func (c *cluster) records(t *testing.T, event string) (records []rig.Record) {
	for _, record := range c.dispatcher.Audit(t) {
		if record.Event == event {
			records = append(records, record)
		}
	}
	return records
}
