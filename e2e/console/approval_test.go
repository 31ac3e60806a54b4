package console

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestApproveForMCPClient(t *testing.T) {
	s := serve(t, "approval = 'always'")
	page := s.open(t)
	page.click("#approvals-tab")
	page.shows("#inbox-empty")

	client := s.MCP(t)
	request := rig.Python("print(input(), open('note.txt').read())  # \u202eevil\u200b").
		Reading("piped in").With(rig.File{Path: "note.txt", Content: "sent along"})
	result, err := client.Run(t.Context(), request)
	require.NoError(t, err)
	rig.RequireStatus(t, "pending_approval", result)
	answered := make(chan error, 1)
	go func() {
		result, err = client.Run(t.Context(), request)
		answered <- err
	}()

	page.shows("#approvals-count", "1")
	page.shows("#approval", "via mcp", "U+202EevilU+200B", "invisible characters", "piped in", "note.txt", "sent along")
	assert.NotContains(t, page.text("#approval"), "\u202e")
	page.click("#approve")
	require.NoError(t, <-answered)
	rig.RequireStatus(t, "ok", result)
	assert.Equal(t, "piped in sent along\n", result.Stdout)
	page.shows("#decision-state", "Approved")
	page.lacks("#approvals-count")

	page.click("#audit-tab")
	page.shows("#records", "Asked", "Approved", "Success")
}

func TestDenyOwnRun(t *testing.T) {
	s := serve(t, "approval = 'always'")
	page, auditor := s.open(t), s.open(t)
	auditor.click("#audit-tab")
	auditor.shows("#audit-state", "Live")

	page.write("bash", "echo never")
	page.click("#run")
	page.answer("Ask for approval")
	page.shows("#result-state", "Needs approval")
	page.click("#result a")
	page.shows("#approval", "echo never")
	page.click("#deny")
	page.click("#workbench-tab")
	page.shows("#result-state", "Denied")
	page.lacks(".stdout")
	auditor.shows("#records", "Denied by")
}

func TestApproveChanges(t *testing.T) {
	s := serve(t, "mode = 'restrictive'")
	s.Wrapper = []string{"setsid", "--wait"} // keeps sandbox from the terminal of whoever runs the tests
	file := s.Write(t, s.Work+"/a.txt", "old\n")
	ran := s.CLI(t, "run", "--json", "-l", "bash", "--mount", s.Work+":edit", "--workdir", s.Work, "-c", `printf '<b>new\033\n' >a.txt; echo >.mcp.json`)
	id := rig.Decode[map[string]any](t, ran.Stdout)["changes_id"].(string)
	s.CLI(t, "changes", "apply", id)

	page := s.open(t)
	page.click("#approvals-tab")
	page.shows("#approval", "Apply changes: 1 modified", file, "-old", "+<b>newU+001B", "Protected, so not applied")
	page.click("#approve")
	page.shows("#decision-state", "Approved")
	assert.Contains(t, s.CLI(t, "changes", "apply", id).Stderr, "The changes are applied")
}
