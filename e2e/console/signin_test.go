package console

import (
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSignInAndRoles(t *testing.T) {
	s := serve(t, "")
	page := s.open(t)
	assert.Equal(t, s.URL+"/", get(page, chromedp.Location()))
	page.shows("nav", "Workbench", "Approvals", "Audit")

	for role, tab := range map[string]string{"run": "Workbench", "approve": "Approvals"} {
		page.loading(func() { page.click("#sign-out") })
		page.fill("#token", "wrong")
		page.press(kb.Enter)
		page.shows("#sign-in-problem", "token")
		page.fill("#token", s.AddToken(t, "only-"+role, "--role", role)+" ")
		page.press(kb.Enter)
		page.shows("#who", "only-"+role)
		assert.Equal(t, tab, page.text("nav"))
		page.lacks("#toast")
	}

	page.loading(func() { page.until("location.href = %q", s.link) })
	page.shows("nav", "Audit")
	assert.Equal(t, s.URL+"/", get(page, chromedp.Location()))
}

func TestReconnect(t *testing.T) {
	s := serve(t, "")
	page := s.open(t)
	page.write("bash", "echo back")
	require.NoError(t, s.process.Signal(syscall.SIGTERM))
	require.NoError(t, s.process.Wait())
	page.shows("#connection", "Reconnecting")
	page.click("#run")
	page.shows("#toast", "did not answer")

	s.Serve(t, "--addr", strings.TrimPrefix(s.URL, "http://"))
	page.lacks("#connection")
	page.click("#run")
	page.answer("Run")
	page.shows("#runs", "Success")
}

func TestPhoneWidth(t *testing.T) {
	page := serve(t, "approval = 'always'").open(t)
	page.do(chromedp.EmulateViewport(360, 740))
	long := strings.Repeat("wide", 40)
	page.write("bash", "echo "+long)
	page.save(long)
	page.click("#run")
	page.answer("Ask for approval")
	page.click("#result a")
	page.shows("#approve")
	page.fitsWidth()
	page.click("#approve")
	page.shows("#decision-state", "Approved")
	page.click("#workbench-tab")
	page.shows(".stdout", long)
	page.fitsWidth()
	page.click("#audit-tab")
	page.shows("#records", "Success")
	page.fitsWidth()
}
