package console

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestExampleWebApp(t *testing.T) {
	s := serve(t, `approval = "always"`)
	page := openTab(t, s.WebApp(t, s.URL))
	page.fill("textarea", `import os; print("<b>%d</b>" % (6 * 7))`)
	page.click("#run")
	page.shows("#summary", "10 seconds", "Line 1 uses os")
	page.click("#confirm")
	page.shows("#status", "waiting for approval")

	audit := s.Audit(t)
	require.Len(t, audit, 1)
	id := rig.Decode[map[string]any](t, audit[0].Line)["approval_id"].(string)
	require.Zero(t, s.CLI(t, "approvals", "approve", id).ExitCode)
	page.shows("#output", "<b>42</b>")
}
