package http

import (
	"net/http"
	"net/http/cookiejar"
	"slices"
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
	result := rig.Decode[rig.Result](t, one.Stream(t, "POST /run", rig.Python("print(6 * 7)")).Until(t, "result", ""))
	assert.Equal(t, "42\n", result.Stdout)
	two.Stream(t, "POST /run", rig.Bash("true")).Until(t, "result", "ok")
	var users []any
	for _, record := range a.Audit(t) {
		users = append(users, rig.Decode[object](t, record.Line)["user"])
	}
	assert.Len(t, slices.Compact(users), 2, "each visitor is an end user")
}
