package http

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const sessionFiles = "/api/sessions/s/files/"

func upload(t *testing.T, api rig.API, status int, path, content string) string {
	t.Helper()
	return api.Want(t, status, "PUT "+sessionFiles+path, strings.NewReader(content)).Body
}

func download(t *testing.T, api rig.API, path string) string {
	t.Helper()
	return api.Want(t, 200, "GET "+sessionFiles+path, nil).Body
}

func runInSession(t *testing.T, api rig.API, language, code string) string {
	t.Helper()
	result := rig.Decode[rig.Result](t, api.Want(t, 200, "POST /api/execute", object{"language": language, "code": code, "session": "s"}).Body)
	rig.RequireStatus(t, "ok", result)
	return result.Stdout
}

func TestSessionFilesGoBothWays(t *testing.T) {
	a := newAccount(t, "")
	api := a.Serve(t).API
	api.Want(t, 404, "GET "+sessionFiles, nil)
	upload(t, api, 204, "data/a%20b.txt", "one")
	assert.Equal(t, "one", runInSession(t, api, "bash", `cat 'data/a b.txt'; echo '<script>' >page.html; ln -s page.html link; mkdir empty`))

	// The box is live now, and sees later changes too. This body does not declare its length.
	api.Want(t, 204, "PUT "+sessionFiles+"data/a%20b.txt", io.MultiReader(strings.NewReader("two")))
	assert.Equal(t, "two", runInSession(t, api, "bash", `cat 'data/a b.txt'`))

	page := api.Want(t, 200, "GET "+sessionFiles+"page.html", nil)
	assert.Equal(t, "<script>\n", page.Body)
	for name, want := range map[string]string{
		"Content-Type": "application/octet-stream", "Content-Disposition": "attachment; filename=page.html",
		"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox; default-src 'none'",
	} {
		assert.Equal(t, want, page.Header.Get(name))
	}

	type entry struct {
		Path, Type, Target string
		Bytes              int
	}
	file := entry{Path: "data/a b.txt", Type: "file", Bytes: 3}
	assert.ElementsMatch(t, []entry{
		{Path: "data", Type: "folder"}, file, {Path: "empty", Type: "folder"}, {Path: "link", Type: "link", Target: "page.html"}, {Path: "page.html", Type: "file", Bytes: 9},
	}, get[[]entry](t, api, sessionFiles))
	assert.Equal(t, []entry{file}, get[[]entry](t, api, sessionFiles+"data/"))
	assert.Equal(t, []entry{}, get[[]entry](t, api, sessionFiles+"empty"))
	api.Want(t, 400, "GET "+sessionFiles+"link", nil)

	api.Want(t, 204, "DELETE "+sessionFiles+"data", nil)
	api.Want(t, 404, "DELETE "+sessionFiles+"data", nil)
	api.Want(t, 404, "GET "+sessionFiles+"data/a%20b.txt", nil)
	assert.Equal(t, "empty\nlink\npage.html\n", runInSession(t, api, "bash", "ls -d data empty link page.html 2>/dev/null || true"))

	var changes []string
	for _, record := range a.Audit(t) {
		if record.Tool != "run_code" {
			fields := rig.Decode[object](t, record.Line)
			changes = append(changes, strings.TrimSpace(fmt.Sprintln(record.Tool, fields["session"], fields["subject"], record.Event, record.Outcome)))
		}
	}
	assert.Equal(t, []string{
		"write_session_file s data/a b.txt decision", "write_session_file s data/a b.txt outcome ok",
		"write_session_file s data/a b.txt decision", "write_session_file s data/a b.txt outcome ok",
		"delete_session_file s data decision", "delete_session_file s data outcome ok",
		"delete_session_file s data decision", "delete_session_file s data outcome failed",
	}, changes)
}

func TestSessionFilesAreTheCallersOwn(t *testing.T) {
	a := newAccount(t, "")
	admin := a.Serve(t).API
	app := admin.As(a.AddToken(t, "app"))
	upload(t, app.For("ann"), 204, "secret", "ann's")
	for _, other := range []rig.API{admin, admin.For("ann"), app, app.For("bob")} {
		other.Want(t, 404, "GET "+sessionFiles+"secret", nil)
		other.Want(t, 404, "DELETE "+sessionFiles+"secret", nil)
		upload(t, other, 204, "secret", "other")
	}
	assert.Equal(t, "ann's", download(t, app.For("ann"), "secret"))
	for _, path := range []string{"%2e%2e/x", "a%5Cb", "a%00", "%2Fetc"} {
		upload(t, app, 400, path, "x")
		app.Want(t, 400, "GET "+sessionFiles+path, nil)
	}
	assert.Contains(t, upload(t, app, 400, "", "x"), "no name")
	assert.Contains(t, app.Want(t, 400, "DELETE "+sessionFiles, nil).Body, "close the session")
}

func TestAnUploadIsWholeOrAbsent(t *testing.T) {
	a := newAccount(t, "[limits]\ndisk = '70MiB'")
	api := a.Serve(t).API
	large := strings.Repeat("0123456789abcdef", 65<<16) // more than a JSON body may be
	upload(t, api, 204, "large", large)
	assert.Zero(t, strings.Compare(large, download(t, api, "large")), "the file differs")

	upload(t, api, 204, "a", "old")
	conn, err := net.Dial("tcp", strings.TrimPrefix(api.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "PUT %sa HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: 100\r\n\r\nhalf", sessionFiles, api.Token)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, 400, response.StatusCode)
	assert.Equal(t, "old", download(t, api, "a"))

	assert.Contains(t, upload(t, api.With("Expect", "100-continue"), 400, "a", large[:5<<20+1]), "disk")
	assert.Equal(t, "old", download(t, api, "a"))
}

func TestAnUploadThatCannotBeRecordedIsNotMade(t *testing.T) {
	a := newAccount(t, "")
	api := a.Serve(t).API
	upload(t, api, 204, "a", "old")
	require.NoError(t, os.Remove(a.State+"/audit.jsonl"))
	require.NoError(t, os.Mkdir(a.State+"/audit.jsonl", 0o700))
	upload(t, api, 503, "a", "new")
	api.Want(t, 503, "DELETE "+sessionFiles+"a", nil)
	assert.Equal(t, "old", download(t, api, "a"))
}

func TestUploadedSourceGetsThePolicysVerdict(t *testing.T) {
	const spawns = "import subprocess\nsubprocess.run(['true'])\n"
	for name, config := range map[string]string{
		"restrictive": "mode = 'restrictive'", "code_only": "mode = 'code_only'",
		"imports": "[policy]\ndeny_imports = ['subprocess']", "capabilities": "[policy]\ndeny_capabilities = ['process']",
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, config)
			api := a.Serve(t).API
			for _, path := range []string{"helper.py", "pkg/HELPER.PY"} {
				assert.Contains(t, upload(t, api, 403, path, spawns), "subprocess")
			}
			upload(t, api, 400, "helper.py", strings.Repeat("#", 1<<20)+"\n"+spawns)
			assert.False(t, a.Audit(t)[0].Allowed)
			upload(t, api, 204, "notes.txt", spawns)
			upload(t, api, 204, "pkg/__init__.py", "")
			upload(t, api, 204, "helper.py", "answer = 42")
			assert.Equal(t, "42\n", runInSession(t, api, "python", "import helper\nprint(helper.answer)"))
		})
	}
}

func TestAnUploadDoesNotGetRoundAnApproval(t *testing.T) {
	api := newAccount(t, askAlways).Serve(t).API
	assert.Contains(t, upload(t, api, 403, "helper.py", "answer = 42"), "files of a run")
	upload(t, api, 204, "a", "shown")
	pending := submitForApproval(t, api, "POST /api/execute", object{"language": "bash", "code": "cat a", "session": "s"})
	upload(t, api, 409, "a", "swapped")
	api.Want(t, 409, "DELETE "+sessionFiles+"a", nil)
	api.Want(t, 200, "POST /api/approvals/"+pending.ApprovalID+"/approve", nil)
	assert.Equal(t, "shown", resultOf(t, api, pending.ID).Stdout)
}

func TestADownloadWaitsForEarlierCalls(t *testing.T) {
	api := newAccount(t, "").Serve(t).API
	api.Stream(t, "POST /api/execute", object{"language": "bash", "code": "sleep 1; echo 1 >a", "session": "s"}).Until(t, "run", "")
	api.Stream(t, "POST /api/execute", object{"language": "bash", "code": "echo 2 >>a", "session": "s"}).Until(t, "run", "")
	assert.Equal(t, "1\n2\n", download(t, api, "a"))
}

func TestSessionFilesAreRefusedOnWorkers(t *testing.T) {
	a := newAccount(t, "")
	api := a.Serve(t, "--nats", rig.NewNATS(t).URL).API
	for _, method := range []string{"GET", "PUT", "DELETE"} {
		assert.Contains(t, api.Want(t, 503, method+" "+sessionFiles+"a", nil).Body, "on workers")
	}
}
