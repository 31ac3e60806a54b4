// Package http tests sandbox serve.
package http

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const askAlways = `approval = "always"`

type object = map[string]any

type run struct {
	ID, State, Status string
	ApprovalID        string `json:"approval_id"`
	Result            rig.Result
}

func newAccount(t *testing.T, config string) *rig.Account {
	t.Helper()
	t.Parallel()
	a := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary()}).Account
	a.Configure(t, config)
	return a
}

func get[T any](t *testing.T, api rig.API, path string) T {
	t.Helper()
	return rig.Decode[T](t, api.Want(t, 200, "GET "+path, nil).Body)
}

// submitForApproval sends a request that must wait for approval.
func submitForApproval(t *testing.T, api rig.API, route string, body any) run {
	t.Helper()
	return rig.Decode[run](t, api.Want(t, 202, route, body).Body)
}

// save gives the path of a new artifact of Bash code.
func save(t *testing.T, api rig.API, code string) string {
	t.Helper()
	return api.Want(t, 201, "POST /api/artifacts", object{"title": "A title", "language": "bash", "content": code}).Header.Get("Location")
}

func resultOf(t *testing.T, api rig.API, id string) rig.Result {
	t.Helper()
	return rig.Decode[rig.Result](t, api.Stream(t, "GET /api/runs/"+id, nil).Until(t, "result", ""))
}
