package cluster

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// approveAndEnd sends a request, approves it and waits for its end. It returns the run and the approval's status.
func approveAndEnd(t *testing.T, api rig.API, request rig.Request) (run, approvalStatus string) {
	t.Helper()
	reply := api.Want(t, http.StatusAccepted, execute, request)
	approval := "/api/approvals/" + rig.Decode[struct {
		ID string `json:"approval_id"`
	}](t, reply.Body).ID
	api.Want(t, http.StatusOK, "POST "+approval+"/approve", nil)
	require.Eventually(t, func() bool {
		run = api.Want(t, http.StatusOK, "GET "+reply.Header.Get("Location"), nil).Body
		return rig.Decode[struct{ State string }](t, run).State == "finished"
	}, rig.CallLimit, 50*time.Millisecond)
	return run, rig.Decode[struct{ Status string }](t, api.Want(t, http.StatusOK, "GET "+approval, nil).Body).Status
}

func TestAnApprovalIsUsedUpOnlyIfCodeStarted(t *testing.T) {
	registry := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(registry.Close)
	config := "approval = 'always'\n[languages.python]\nregistry = '" + registry.URL + "'"
	c := newCluster(t, config)
	c.dispatcher.NeedPython(t, "pip")

	run, status := approveAndEnd(t, c.API, rig.Bash("true"))
	assert.Contains(t, run, "no worker is there")
	assert.Equal(t, "approved", status)

	c.work(t, machine(t, config), 1)
	for where, api := range map[string]rig.API{"on a worker": c.API, "on one machine": machine(t, config).Serve(t).API} {
		mistyped := rig.Python("1")
		mistyped.Packages = []string{"nunpy"}
		run, status = approveAndEnd(t, api, mistyped)
		assert.Contains(t, run, "nunpy could not be installed", where)
		assert.Equal(t, "approved", status, where)

		run, status = approveAndEnd(t, api, rig.Python("1 / 0"))
		assert.Contains(t, run, "ZeroDivisionError", where)
		assert.Equal(t, "used", status, where)
	}
}
