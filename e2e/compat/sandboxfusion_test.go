package compat

import (
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestSandboxFusionGivesEachStatus(t *testing.T) {
	s := serve(t, newAccount(t, "[limits]\nmax_memory = '1GiB'"))
	tryExamples(t, s.API, 200, runCode, map[string]example{
		"as verl sends it": {
			with(fusion("python", "print(6 * 7)"), "compile_timeout", 10, "run_timeout", 10, "stdin", nil, "memory_limit_MB", 1024, "files", object{}, "fetch_files", []string{}),
			object{
				"status": "Success", "message": "", "compile_result": nil, "executor_pod_name": nil, "files": object{},
				"run_result.status": "Finished", "run_result.return_code": 0, "run_result.stdout": "42\n", "run_result.stderr": "",
			},
		},
		"a long output": {with(fusion("bash", "cat"), "stdin", manyLines(), "memory_limit_MB", -1), object{"run_result.stdout": manyLines()}},
		"files": {
			with(fusion("bash", "tr a-z A-Z <d/in >out; touch other"), "files", object{"d/in": encode("abc\xff"), "none": nil}, "fetch_files", []string{"./out", "d/in", "none"}),
			object{"status": "Success", "files": object{"./out": encode("ABC\xff"), "d/in": encode("abc\xff")}},
		},
		"an exception":   {fusion("python", "assert 0"), object{"status": "Failed", "run_result.status": "Finished", "run_result.return_code": 1, "run_result.stderr": "~AssertionError"}},
		"a syntax error": {fusion("python", "print("), object{"status": "Failed", "compile_result": nil, "run_result.return_code": 1, "run_result.stderr": "~line 1"}},
		"a timeout":      {with(fusion("bash", "sleep 60"), "run_timeout", 0.3), object{"status": "Failed", "run_result.status": "TimeLimitExceeded", "run_result.return_code": nil}},
		"endless output": {fusion("bash", "yes | head -c 50M"), object{"status": "Failed", "run_result.status": "Error", "message": "~stdout passed"}},
		"no toolchain":   {fusion("go", "package main\nfunc main() {}"), object{"status": "SandboxError", "message": "~go", "run_result": nil}},
	})
	tryExamples(t, s.API, 422, runCode, map[string]example{
		"an unknown language": {fusion("pytest", "1"), object{"detail": "~pytest"}},
		"too much memory":     {with(fusion("bash", "true"), "memory_limit_MB", 2048), object{"detail": "~limits.max_memory"}},
		"a path outside":      {with(fusion("bash", "true"), "fetch_files", []string{"/tmp/out"}), object{"detail": "~working folder"}},
	})
}

func TestSandboxFusionsCallersWaitWhileTheQueueIsFull(t *testing.T) {
	a, sleeper := newAccount(t, ""), rig.NewSleeper()
	s := serve(t, a, "--concurrency", "1", "--queue", "2")
	s.With("Prefer", "respond-async").Want(t, 202, "POST /api/execute", rig.Bash(string(sleeper)).Within(300))
	blocker := sleeper.Await(t)

	var callers sync.WaitGroup
	for i := range 24 {
		callers.Go(func() {
			reply, err := s.Try(t.Context(), runCode, fusion("bash", fmt.Sprint("echo ", i)))
			assert.NoError(t, err)
			assert.Contains(t, reply.Body, fmt.Sprintf(`"stdout":"%d\n"`, i))
		})
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, s.Want(t, 200, "GET /metrics", nil).Body, "sandbox_queue_depth 2\n")
	}, rig.Patience, 20*time.Millisecond)
	s.Want(t, 429, "POST /api/execute", rig.Bash("true"))
	// Another caller still gets a place, and the request that loses its own comes back.
	s.As(a.AddToken(t, "other")).With("Prefer", "respond-async").Want(t, 202, "POST /api/execute", rig.Bash("true"))
	require.NoError(t, syscall.Kill(blocker.PID, syscall.SIGTERM))
	callers.Wait()
}
