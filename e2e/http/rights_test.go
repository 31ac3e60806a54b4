package http

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestEveryRouteChecksTokenRoleAndOwner(t *testing.T) {
	a := newAccount(t, "")
	s := a.Serve(t)
	app := s.As(a.AddToken(t, "app", "--role", "run,approve"))
	owner := app.For("one")
	only := map[string]rig.API{"run": s.As(a.AddToken(t, "runner")), "approve": s.As(a.AddToken(t, "approver", "--role", "approve"))}
	other := s.As(a.AddToken(t, "other", "--role", "run,approve"))
	strangers := []rig.API{other, other.For("one"), app.For("two")}

	owner.Want(t, 200, "POST /api/execute", object{"language": "bash", "code": "true", "session": "private"})
	a.Configure(t, askAlways)
	held := submitForApproval(t, owner, "POST /api/execute", rig.Bash("echo private"))
	owned := map[string]string{
		"/api/runs/{id}": held.ID, "/api/approvals/{id}": held.ApprovalID, "/api/sessions/{name}": "private",
		"/api/artifacts/{id}": strings.TrimPrefix(save(t, owner, "true"), "/api/artifacts/"),
	}

	document := get[struct {
		Paths map[string]map[string]struct{ Security []struct{ Token []string } }
	}](t, s.As(""), "/openapi.json")
	var open, anyToken, forAdmin []string
	for path, operations := range document.Paths {
		for method, operation := range operations {
			route, id := strings.ToUpper(method)+" "+path, ""
			if start, end := strings.Index(path, "{"), strings.Index(path, "}"); start >= 0 {
				id = owned[path[:end+1]]
				// Only an admin has change sets, and TestChangesOverHTTP checks their owners.
				if !strings.HasPrefix(path, "/api/changes/") {
					require.NotEmpty(t, id, "the test needs something for %s", path)
				}
				route = strings.Replace(route, path[start:end+1], cmp.Or(id, "any"), 1)
			}
			if len(operation.Security) == 0 {
				open = append(open, route)
				continue
			}
			assert.Equal(t, "Bearer", s.As("").Want(t, 401, route, nil).Header.Get("WWW-Authenticate"))
			s.As("sbx_unknown").Want(t, 401, route, nil)

			var roles []string
			for _, alternative := range operation.Security {
				roles = append(roles, alternative.Token...)
			}
			if len(roles) == 0 {
				anyToken = append(anyToken, route)
			} else if slices.Equal(roles, []string{"admin"}) {
				forAdmin = append(forAdmin, route)
			}
			assert.Equal(t, strings.HasPrefix(path, "/api/approvals"), slices.Equal(roles, []string{"approve"}), route)
			for role, api := range only {
				if len(roles) > 0 && !slices.Contains(roles, role) {
					api.Want(t, 403, route, nil)
				}
			}
			// An upload makes a session of the stranger's own, which TestSessionFilesAreTheCallersOwn checks.
			if id == "" || strings.HasPrefix(route, "PUT /api/sessions/") {
				continue
			}
			unknown := other.Want(t, 404, strings.Replace(route, id, "nothing", 1), object{}).Body
			for _, stranger := range strangers {
				assert.Equal(t, unknown, strings.ReplaceAll(stranger.Want(t, 404, route, object{}).Body, id, "nothing"))
			}
		}
	}
	assert.Equal(t, []string{"GET /healthz"}, open)
	assert.Equal(t, []string{"GET /api/me"}, anyToken)
	assert.ElementsMatch(t, []string{
		"GET /api/audit", "GET /metrics",
		"GET /api/changes", "GET /api/changes/any", "GET /api/changes/any/diff", "POST /api/changes/any/apply", "DELETE /api/changes/any",
	}, forAdmin)

	for path, id := range owned {
		list := "GET " + path[:strings.LastIndex(path, "/")]
		assert.Contains(t, owner.Want(t, 200, list, nil).Body, id)
		for _, stranger := range strangers {
			assert.NotContains(t, stranger.Want(t, 200, list, nil).Body, id)
		}
	}
	for _, overseer := range []rig.API{app, s.API} {
		overseer.Want(t, 200, "GET /api/approvals/"+held.ApprovalID, nil)
		overseer.Want(t, 404, "GET /api/runs/"+held.ID, nil)
	}
	s.For("two").Want(t, 404, "GET /api/approvals/"+held.ApprovalID, nil)
}

func TestEndUserHeaderIsChecked(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	assert.Equal(t, "é 語@example.com", get[object](t, s.For("é 語@example.com"), "/api/me")["user"])
	for _, api := range []rig.API{s.For(""), s.For(strings.Repeat("x", 129)), s.For("a\tb"), s.For("\xff"), s.For("a").For("b")} {
		api.Want(t, 400, "GET /api/me", nil)
	}
}

func TestOnlyAdminReachesSharedFolders(t *testing.T) {
	a := newAccount(t, `shares = ["~/shared"]`)
	a.Write(t, a.Home+"/shared/canary.txt", "chirp")
	s := a.Serve(t)
	app := s.As(a.AddToken(t, "app"))
	request := object{"language": "bash", "code": "cat c", "files": []object{{"path": "c", "from": "canary.txt"}}}

	assert.Contains(t, s.Want(t, 200, "POST /api/execute", request).Body, "chirp")
	assert.Contains(t, s.Want(t, 200, "GET /api/status", nil).Body, "canary.txt")
	app.Want(t, 403, "POST /api/execute", request)
	app.Want(t, 403, "POST /api/check", request)
	assert.NotRegexp(t, `canary|/usr/|`+a.Home, app.Want(t, 200, "GET /api/status", nil).Body)

	client := connect(t, app, nil)
	assert.ErrorContains(t, client.Call(t.Context(), "run_code", request, new(rig.Result)), "only an admin")
	var status object
	require.NoError(t, client.Call(t.Context(), "sandbox_status", object{}, &status))
	assert.NotContains(t, status, "shares")
}

func TestServicesAreToldWhoCalls(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(r.Header.Get("X-Sandbox-Caller") + "/" + strings.Join(r.Header.Values("X-Sandbox-User"), ",")))
	}))
	t.Cleanup(service.Close)
	a := newAccount(t, "default_environment = 'e'\n[environments.e.services.api]\nvariable = 'API'\nallow = ['GET /']\nurl = '"+service.URL+"'")
	app := a.Serve(t).As(a.AddToken(t, "app"))
	request := rig.Python(`import os, urllib.request as u
print(u.urlopen(u.Request(os.environ["API"], headers={"X-Sandbox-User": "forged"})).read().decode())`)
	for want, api := range map[string]rig.API{"app/\n": app, "app/user+1\n": app.For("user 1")} {
		result, err := api.Run(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, want, result.Stdout, result.Stderr)
	}
}

func TestHostAndOrigin(t *testing.T) {
	a := newAccount(t, "")
	a.Setenv("SANDBOX_ALLOW_ORIGIN", "https://App.example:443/, http://localhost:3000")
	s := a.Serve(t, "--allow-host", "box.example")
	for host, status := range map[string]int{"localhost:1": 200, "[::1]:1": 200, "BOX.example": 200, "evil.example": 403, "localhost.evil.example": 403} {
		s.With("Host", host).Want(t, status, "GET /api/me", nil)
	}
	for _, origin := range []string{"https://evil.example", "null", "http://app.example", "http://127.0.0.1:1"} {
		assert.Empty(t, s.With("Origin", origin).Want(t, 403, "POST /api/execute", rig.Bash("true")).Header.Get("Access-Control-Allow-Origin"))
	}
	s.With("Origin", s.URL).Want(t, 200, "GET /api/me", nil)
	page := s.As("").With("Origin", "https://app.example")
	preflight := page.With("Access-Control-Request-Method", "POST").With("Access-Control-Request-Headers", "authorization").Want(t, 204, "OPTIONS /api/execute", nil)
	assert.Equal(t, "authorization", preflight.Header.Get("Access-Control-Allow-Headers"))
	assert.Equal(t, "https://app.example", page.Want(t, 401, "GET /api/me", nil).Header.Get("Access-Control-Allow-Origin"))
}
