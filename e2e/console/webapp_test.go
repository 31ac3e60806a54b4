package console

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestExampleWebApp(t *testing.T) {
	s := serve(t, `approval = "always"`)
	s.WebApp(t, s.URL) // so that the next is a second start
	address := s.WebApp(t, s.URL)
	page := openTab(t, address)
	page.do(chromedp.EmulateViewport(360, 740))
	submit := func(code string) (approval string) {
		t.Helper()
		page.fill("textarea", code)
		page.click("#run")
		page.shows("#summary", "10 seconds", "Line 1 uses os")
		page.fitsWidth()
		page.click("#confirm")
		page.shows("#status", "waiting for approval")
		return "/api/approvals/" + rig.Decode[[]pending](t, s.process.Want(t, 200, "GET /api/approvals", nil).Body)[0].ID
	}
	awaitWithdrawal := func(approval string) {
		t.Helper()
		require.Eventually(t, func() bool {
			reply, _ := s.process.Try(t.Context(), "GET "+approval, nil)
			return strings.Contains(reply.Body, `"status":"withdrawn"`)
		}, rig.Patience, 50*time.Millisecond)
	}

	// The code cannot end before its timeout, so the page has that long to show that it runs.
	approval := submit(`import os, time; os.write(1, b"<b>42</b>" + b"w" * 300); os.write(2, b"oops"); time.sleep(60)`)
	s.process.Want(t, 200, "POST "+approval+"/approve", nil)
	page.shows("#status", "running")
	page.shows("#status", "timeout")
	page.shows("#message")
	assert.Regexp(t, `(?s)^<b>42</b>w{300}\n+oops.*\nThe program was stopped`, page.text("#output"))
	page.fitsWidth()

	approval = submit("import os")
	page.click("#stop")
	page.shows("#status", "cancelled")
	awaitWithdrawal(approval)

	approval = submit("import os")
	page.do(chromedp.Navigate(s.URL + "/healthz"))
	awaitWithdrawal(approval)
}
