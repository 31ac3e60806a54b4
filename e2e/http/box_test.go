package http

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestOnlyAnAdminUsesSharesAndNobodyPassesTheCeilings(t *testing.T) {
	a := newAccount(t, "")
	share := a.Work + "/share"
	a.Write(t, share+"/a", "shared")
	config := fmt.Sprintf("shares = [%q]\n", share)
	a.Configure(t, config)
	admin := a.Serve(t).API
	app := admin.As(a.AddToken(t, "app"))
	const execute = "POST /api/execute"
	with := func(field string, value any) object {
		return object{"language": "bash", "code": "cat a /data/a 2>/dev/null; true", field: value}
	}

	for _, request := range []object{with("mounts", []object{{"from": share, "path": "/data"}}), with("files", []object{{"from": share + "/a", "path": "a"}})} {
		assert.Contains(t, app.Want(t, 403, execute, request).Body, "only an admin token")
		app.Want(t, 403, "POST /api/check", request)
		assert.Equal(t, "shared", rig.Decode[rig.Result](t, admin.Want(t, 200, execute, request).Body).Stdout)
	}
	for _, field := range []string{"memory", "disk"} {
		app.Want(t, 200, execute, with(field, "128MiB"))
		assert.Contains(t, app.Want(t, 400, execute, with(field, "600MiB")).Body, "limits.max_"+field)
	}
	a.Configure(t, config+"[limits]\nmax_memory = '600MiB'\nmax_disk = '600MiB'")
	for _, field := range []string{"memory", "disk"} {
		app.Want(t, 200, execute, with(field, "600MiB"))
	}
}

func TestAnUploadThatIsAcceptedFits(t *testing.T) {
	targets := []rig.Target{{Backend: "native", User: rig.Ordinary()}, {Backend: "docker", User: rig.Ordinary()}}
	rig.Each(t, targets, func(t *testing.T, s *rig.Sandbox) {
		s.Configure(t, "[limits]\ndisk = '8MiB'")
		api := s.Serve(t).API
		upload(t, api, 204, "big", strings.Repeat("x", 8<<20))
		assert.Equal(t, "8388608\n", runInSession(t, api, "python", "import os; print(os.path.getsize('big'))"))

		const advice = "have the user raise limits.max_disk in config.toml (it is 8 MiB)"
		assert.Contains(t, upload(t, api, 400, "more", "x"), advice)
		more := object{"language": "bash", "code": "true", "session": "s", "files": []object{{"path": "more", "content": "x"}}}
		assert.Contains(t, api.Want(t, 400, "POST /api/execute", more).Body, advice)
		runInSession(t, api, "bash", "rm big")
	})
}
