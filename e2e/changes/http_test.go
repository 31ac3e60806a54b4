package changes

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestChangesOverHTTP(t *testing.T) {
	p := newProject(t, "restrictive")
	p.Wrapper = nil
	server := p.Serve(t)
	ann := server.For("ann")
	execute := func(code string) string {
		return "/api/changes/" + rig.Decode[result](t, ann.Want(t, http.StatusOK, "POST /api/execute", p.request(code)).Body).ChangesID
	}
	set := execute("echo '<b>new' >a.txt; echo evil >.mcp.json")
	assert.Contains(t, rig.Decode[result](t, ann.Want(t, http.StatusOK, "GET "+set, nil).Body).Diff, "+<b>new")
	assert.Contains(t, ann.Want(t, http.StatusOK, "GET /api/changes", nil).Body, p.dir+"/a.txt")
	diff := ann.Want(t, http.StatusOK, "GET "+set+"/diff", nil)
	assert.Contains(t, diff.Body, "-old\n+<b>new\n")
	assert.Equal(t, "nosniff", diff.Header.Get("X-Content-Type-Options"))

	app := server.As(p.AddToken(t, "app", "--role", "run", "--role", "approve"))
	for _, route := range []string{"GET " + set, "GET " + set + "/diff", "POST " + set + "/apply", "DELETE " + set} {
		server.For("bob").Want(t, http.StatusNotFound, route, nil)
		app.Want(t, http.StatusForbidden, route, nil)
	}
	assert.Equal(t, "[]\n", server.For("bob").Want(t, http.StatusOK, "GET /api/changes", nil).Body)
	ann.Want(t, http.StatusBadRequest, "POST "+set+"/apply?allow_protected=true", nil)

	approval := "/api/approvals/" + rig.Decode[result](t, ann.Want(t, http.StatusAccepted, "POST "+set+"/apply", nil).Body).ApprovalID
	assert.Contains(t, rig.Decode[struct{ Code string }](t, server.Want(t, http.StatusOK, "GET "+approval, nil).Body).Code, "+<b>new")
	app.Want(t, http.StatusNotFound, "GET "+approval, nil)
	server.Want(t, http.StatusOK, "POST "+approval+"/approve", nil)
	applied := rig.Decode[result](t, ann.Want(t, http.StatusOK, "POST "+set+"/apply", object{"allow_protected": true}).Body)
	assert.Equal(t, []change{{p.dir + "/.mcp.json", "added"}}, applied.Protected)
	assert.Equal(t, []string{"<b>new\n", "absent"}, []string{p.read("a.txt"), p.read(".mcp.json")})

	set = execute("echo newer >a.txt")
	p.Write(t, p.dir+"/a.txt", "the user's\n")
	assert.Contains(t, ann.Want(t, http.StatusConflict, "POST "+set+"/apply", nil).Body, "a.txt")
	ann.Want(t, http.StatusNoContent, "DELETE "+set, nil)
	ann.Want(t, http.StatusNotFound, "GET "+set, nil)
}

func TestWorkersRefuseEditMounts(t *testing.T) {
	p := newProject(t, "permissive")
	p.Wrapper = nil
	request := rig.Bash("echo new >a.txt")
	request.Mounts = []rig.Mount{{From: p.dir, Mode: "edit"}}
	_, err := rig.ThroughWorker.Connect(t, p.Account).Run(t.Context(), request)
	assert.ErrorContains(t, err, "worker")
	assert.Equal(t, "[]\n", p.CLI(t, "changes", "--json").Stdout)
}
