package cluster

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestOnlyAnAdminSeesAWorkersPaths(t *testing.T) {
	c := newCluster(t, "")
	w := c.work(t, machine(t, ""), 1)
	c.resumes(t, rig.Bash("true"))
	w.machine.Write(t, w.machine.State+"/sessions", "a file where the folder should be")
	request := call{Request: rig.Bash("true"), Session: "s"}

	assert.Contains(t, c.unavailable(t, request), w.machine.State)
	seen := c.As(c.dispatcher.AddToken(t, "app")).Want(t, http.StatusServiceUnavailable, execute, request).Body
	assert.Contains(t, seen, "[path]")
	assert.NotContains(t, seen, w.machine.Dir)
}
