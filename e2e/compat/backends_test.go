package compat

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func assertEachAPIRuns(t *testing.T, api rig.API) {
	t.Helper()
	for route, body := range inEachAPI("python", pythonID, "print(6 * 7)") {
		assert.Contains(t, try(t, api, route, body).Body, `"42\n"`, route)
	}
	tryExamples(t, api, 201, submit+"?wait=true&base64_encoded=true", map[string]example{
		"bytes":          {with(bash(encode("cat")), "stdin", encode("\xfe\x00")), object{"stdout": encode("\xfe\x00")}},
		"a signal":       {bash(encode("kill -SEGV $$")), object{"status.id": 7}},
		"endless output": {bash(encode("yes | head -c 50M")), object{"status.id": 8}},
		"CPU time":       {with(bash(encode("while :; do :; done")), "cpu_time_limit", 0.2), object{"status.id": 5}},
	})
}

func TestOnDocker(t *testing.T) {
	t.Parallel()
	a := rig.NewSandbox(t, rig.Target{Backend: "docker", User: rig.Ordinary()}).Account
	a.Configure(t, "")
	assertEachAPIRuns(t, serve(t, a).API)
}

func TestOnWorkersThatComeAndGo(t *testing.T) {
	a, broker, sleeper := newAccount(t, ""), rig.NewNATS(t), rig.NewSleeper()
	broker.Start(t)
	work := func() *rig.Daemon { return rig.NewAccount(t, rig.Ordinary()).StartWorker(t, "--nats", broker.URL) }
	worker, first := work(), serve(t, a, "--nats", broker.URL)
	assertEachAPIRuns(t, first.API)

	// After a restart, the submission waits for a worker to come.
	token := accept(t, first.API, held(sleeper))[0]
	sleeper.Await(t)
	stop(t, first, syscall.SIGTERM)
	worker.Kill()
	rig.Vanishes(t, "sleepers", sleeper.Processes)
	before, api := a.Executions(t), serve(t, a, "--nats", broker.URL).As(first.Token)
	require.Eventually(t, func() bool { return a.Executions(t) > before }, rig.CallLimit, 50*time.Millisecond, "no attempt failed")
	worker = work()

	// What a lost worker printed is not part of the verdict.
	sleeper.Await(t)
	api.Stream(t, "GET /api/runs/"+call[[]object](t, api, 200, "GET /api/runs", nil)[0]["id"].(string), nil).Until(t, "stdout", "before")
	work()
	worker.Kill()
	rig.Vanishes(t, "sleepers", sleeper.Processes)
	require.NoError(t, syscall.Kill(sleeper.Await(t).PID, syscall.SIGTERM))
	assertHas(t, verdict(t, api, token), object{"status.id": 3, "stdout": "before\nafter\n", "stderr": nil}, "after two attempts")
}
