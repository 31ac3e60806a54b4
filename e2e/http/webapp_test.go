package http

import (
	"net/http"
	"net/http/cookiejar"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestExampleBackend(t *testing.T) {
	a := newAccount(t, "")
	address := a.WebApp(t, a.Serve(t).URL)
	visitor := func() rig.API {
		jar, _ := cookiejar.New(nil)
		api := rig.API{URL: address, HTTP: &http.Client{Jar: jar}}.With("Content-Type", "application/json")
		api.Want(t, 401, "POST /run", rig.Bash("true"))
		assert.Contains(t, api.Want(t, 200, "GET /", nil).Body, "<dialog")
		return api
	}
	one, two := visitor(), visitor()
	assert.Contains(t, one.Want(t, 200, "POST /check", rig.Python("import os")).Body, `"capability":"os"`)
	result := rig.Decode[rig.Result](t, one.Want(t, 200, "POST /run", rig.Python("print(6 * 7)")).Body)
	assert.Equal(t, "42\n", result.Stdout)
	one.Want(t, 200, "GET /runs/"+result.ID, nil)
	two.Want(t, 404, "GET /runs/"+result.ID, nil)
}
