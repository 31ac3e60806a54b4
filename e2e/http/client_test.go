package http

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAGeneratedTypeScriptClientPassesStrictChecksAndRuns(t *testing.T) {
	s, project := newAccount(t, "").Serve(t), rig.NewNodeProject(t)
	source, err := os.ReadFile("testdata/client.ts")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(project.Dir+"/client.ts", source, 0o600))

	tools := rig.Checkout(".ci", "clients", "node_modules")
	project.Node(t, tools+"/openapi-typescript/bin/cli.js", s.URL+"/openapi.json", "--default-non-nullable=false", "-o", "api.d.ts")
	project.Node(t, "node_modules/typescript/bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "client.ts")
	assert.JSONEq(t, `{
		"stdout": "hi", "files": ["a.txt"], "statuses": ["ok", "queued", "error"], "exitCode": 3, "verdict": "allow", "roles": ["admin"],
		"outcomes": ["ok", "error"], "refusal": 400, "emptyLists": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
	}`, project.Node(t, "--input-type=module", "-e",
		`import { main } from "./client.js"; console.log(JSON.stringify(await main(process.argv[1], process.argv[2])))`, s.URL, s.Token))
}

func TestAClientThatPrefersNotToWaitGets202AtOnce(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	async, sleeper := s.With("Prefer", "wait=5, Respond-Async"), rig.NewSleeper()
	for route, body := range map[string]any{
		"POST /api/execute": rig.Bash(string(sleeper)),
		"POST " + save(t, s.API, string(sleeper)) + "/execute": object{"timeout": 300},
	} {
		reply := async.Want(t, 202, route, body)
		queued := rig.Decode[run](t, reply.Body)
		assert.Equal(t, []string{"queued", "/api/runs/" + queued.ID, "respond-async"},
			[]string{queued.Status, reply.Header.Get("Location"), reply.Header.Get("Preference-Applied")})
		s.Stream(t, "GET /api/runs/"+queued.ID, nil).Until(t, "run", "running")
		assert.Equal(t, "cancelled", rig.Decode[run](t, s.Want(t, 200, "POST /api/runs/"+queued.ID+"/cancel", nil).Body).Status)
	}

	invalid := rig.Decode[run](t, async.Want(t, 202, "POST /api/execute", object{"language": "cobol", "code": "1"}).Body)
	assert.Contains(t, s.Stream(t, "GET /api/runs/"+invalid.ID, nil).Until(t, "error", ""), "cobol")
}
