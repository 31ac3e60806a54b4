package http

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestArtifactLibrary(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	first := save(t, s.API, "echo 100%")
	s.Want(t, 201, "POST /api/artifacts", object{"title": "Über", "artifact_type": "markdown", "content": "# 100"})
	assert.Subset(t, get[object](t, s.API, first), object{"title": "A title", "artifact_type": "code", "language": "bash", "content": "echo 100%"})

	type page struct {
		Artifacts []struct{ Title, Content string }
		Total     int
	}
	for query, want := range map[string]string{
		"limit=1": "Über", "offset=1": "A title", "q=%C3%BCBER": "Über", "q=0%25": "A title", "artifact_type=code": "A title", "language=bash": "A title",
	} {
		assert.Equal(t, []struct{ Title, Content string }{{Title: want}}, get[page](t, s.API, "/api/artifacts?"+query).Artifacts, query)
	}
	assert.Equal(t, 2, get[page](t, s.API, "/api/artifacts?limit=1").Total)

	s.Want(t, 200, "PATCH "+first, object{"content": ""})
	assert.Subset(t, get[object](t, s.API, first), object{"title": "A title", "language": "bash", "content": "", "revision": 2.0})
	s.Want(t, 200, "PUT "+first, object{"title": "Other", "content": "x"})
	assert.Subset(t, get[object](t, s.API, first), object{"title": "Other", "language": "", "content": "x"})
	s.Want(t, 400, "PUT "+first, object{"content": "no title"})
	s.Want(t, 204, "DELETE "+first, nil)
	s.Want(t, 404, "GET "+first, nil)
}

func TestArtifactExecution(t *testing.T) {
	a := newAccount(t, "")
	s := a.Serve(t)
	execute := func(code string, body any) object {
		return rig.Decode[object](t, s.Want(t, 200, "POST "+save(t, s.API, code)+"/execute", body).Body)
	}
	assert.Subset(t, execute("cat; echo $1", object{"stdin": "a", "args": []string{"b"}}),
		object{"success": true, "output": "ab\n", "error": "", "return_code": 0.0, "status": "ok"})
	assert.Subset(t, execute("echo no >&2; exit 4", nil), object{"success": false, "error": "no\n", "return_code": 4.0})
	late := execute("sleep 60", object{"timeout": 0.3})
	assert.Subset(t, late, object{"success": false, "status": "timeout", "return_code": 124.0, "error": late["message"]})
	assert.Equal(t, late["duration_ms"].(float64)/1000, late["execution_time"])

	artifact := save(t, s.API, "true")
	s.Want(t, 404, "POST /api/artifacts/nothing/execute", nil)
	s.Want(t, 200, "PATCH "+artifact, object{"language": "cobol"})
	s.Want(t, 409, "POST "+artifact+"/execute", object{"revision": 1})
	assert.Regexp(t, "bash.*python", s.Want(t, 400, "POST "+artifact+"/execute", object{"revision": 2}).Body)
	s.Want(t, 200, "PATCH "+artifact, object{"language": "bash", "artifact_type": "markdown"})
	assert.Contains(t, s.Want(t, 400, "POST "+artifact+"/execute", nil).Body, "only code")

	a.Configure(t, askAlways)
	held := submitForApproval(t, s.API, "POST "+save(t, s.API, "true")+"/execute", nil)
	assert.Equal(t, 10.0, get[object](t, s.API, "/api/approvals/"+held.ApprovalID)["timeout_seconds"])
}
