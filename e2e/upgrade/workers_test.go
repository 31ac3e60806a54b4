package upgrade

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

const execute = "POST /api/execute"

// worksTogether starts a server and a worker, and tries what both releases can do.
func worksTogether(t *testing.T, dispatcher, worker *rig.Account) (api rig.API, broker *rig.NATS) {
	broker = rig.NewNATS(t)
	broker.Start(t)
	worker.StartWorker(t, "--nats", broker.URL)
	api = dispatcher.Serve(t, "--nats", broker.URL).API
	run := func(request object) rig.Result {
		return rig.Decode[rig.Result](t, api.Want(t, http.StatusOK, execute, request).Body)
	}
	copied := run(object{"language": "bash", "code": "cat - in >out; echo $1; echo said >&2; exit 3", "stdin": "a", "args": []string{"x"}, "files": []object{{"path": "in", "content": "b"}}})
	assert.Equal(t, []any{"error", 3, "x\n", "said\n"}, []any{copied.Status, copied.ExitCode, copied.Stdout, copied.Stderr})
	assert.Equal(t, []rig.File{{Path: "out", Content: "ab", Encoding: "utf-8"}}, copied.Files)
	assert.Equal(t, "timeout", run(object{"language": "bash", "code": "sleep 60", "timeout": 0.2}).Status)

	run(object{"language": "python", "code": "n = 7", "session": "s"})
	assert.Equal(t, "7\n", run(object{"language": "python", "code": "print(n)", "session": "s"}).Stdout)
	api.Want(t, http.StatusNoContent, "DELETE /api/sessions/s", nil)
	assert.Contains(t, run(object{"language": "python", "code": "print(n)", "session": "s"}).Stderr, "NameError")
	return api, broker
}

func TestTodaysServerWithTheLastWorker(t *testing.T) {
	t.Parallel()
	api, broker := worksTogether(t, today(t), before(t, today(t)))
	newer := map[string]any{"env": object{"V": "set"}, "workdir": "/tmp", "memory": "64MiB", "cpu_time": 1}
	for field, value := range newer {
		refusal := api.Want(t, http.StatusServiceUnavailable, execute, object{"language": "bash", "code": "true", field: value})
		assert.Regexp(t, "upgrade", rig.Decode[rig.Problem](t, refusal.Body).Detail, field)
	}
	today(t).StartWorker(t, "--nats", broker.URL)
	for range 3 {
		assert.Contains(t, api.Want(t, http.StatusOK, execute, object{"language": "bash", "code": "echo $V", "env": newer["env"]}).Body, `"stdout":"set\n"`)
	}
}

func TestTheLastServerWithTodaysWorker(t *testing.T) {
	t.Parallel()
	worksTogether(t, before(t, today(t)), today(t))
}
