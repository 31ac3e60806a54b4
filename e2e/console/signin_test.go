package console

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stored is all that the page has in the browser's storage.
const stored = "JSON.stringify([{...localStorage}, {...sessionStorage}])"

func (p tab) reload() {
	p.t.Helper()
	p.loading(func() { p.until("(location.reload(), true)") })
}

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

	page.loading(func() { page.click("#sign-out") })
	page.fill("#token", "Console, with an admin token that is not shown again: "+s.link+" ")
	page.press(kb.Enter)
	page.shows("nav", "Audit")

	page.until(`(localStorage.clear(), sessionStorage.clear(), localStorage.setItem("sandbox.token", %q), true)`, s.process.Token)
	page.reload()
	page.shows("#who", "admin") // as the first release stored it
}

func TestTabsKeepTheirIdentityUntilSignOut(t *testing.T) {
	s := serve(t, "")
	link := s.URL + "/#token=" + s.AddToken(t, "other")
	first, second := s.open(t), openTab(t, link)
	second.shows("#who", "other")
	for page, name := range map[tab]string{first: "admin", second: "other"} {
		page.reload()
		page.shows("#who", name)
	}

	first.click("#audit-tab")
	first.shows("#audit")
	first.until("location.href = %q", s.URL+"/#token=wrong")
	first.shows("#toast", "still signed in as admin")
	first.until("location.href = %q", link)
	first.shows("dialog", "Switch to other?", "signed in as admin")
	first.answer("Cancel")
	first.shows("#audit")
	assert.Equal(t, s.URL+"/#audit", get(first, chromedp.Location()))

	// A link that loads the page anew asks too.
	second.do(chromedp.Navigate(s.URL + "/?again#token=" + s.process.Token))
	second.shows("#who", "other")
	second.loading(func() { second.answer("Switch") })
	second.shows("#who", "admin")

	second.write("bash", "echo private")
	away := s.open(t)
	away.do(chromedp.Navigate(s.URL + "/healthz"))
	second.loading(func() { first.loading(func() { first.click("#sign-out") }) })
	away.do(chromedp.Navigate(s.URL))
	for _, page := range []tab{first, second, away} {
		page.shows("#sign-in")
		assert.Equal(t, "[{},{}]", get(page, chromedp.Evaluate[string](stored)))
	}
}

func TestRevokedTokenIsSignedOut(t *testing.T) {
	s := serve(t, "")
	secret := s.AddToken(t, "leaver")
	admin, page := s.open(t), openTab(t, s.URL+"/#token="+secret)
	page.write("bash", "echo private")
	page.save("Private title")
	page.write("bash", "echo private and unsaved")

	page.loading(func() { require.Zero(t, s.CLI(t, "token", "revoke", "leaver").ExitCode) })
	page.shows("#sign-in-problem", "revoked")
	left := get(page, chromedp.Evaluate[string](stored+" + document.body.textContent"))
	assert.NotContains(t, left, secret)
	assert.NotContains(t, strings.ToLower(left), "private")
	admin.reload()
	admin.shows("#who", "admin")
}

func TestConsoleRecoversFromBadConfig(t *testing.T) {
	s := serve(t, "")
	s.Configure(t, "aproval = 'always'")
	page := openTab(t, s.link)
	page.shows("#outage", "config.toml", "aproval")
	page.click("#audit-tab")
	page.shows("#audit-state", "Live")
	page.click("#workbench-tab")

	s.Configure(t, "")
	page.lacks("#outage")
	page.run("bash", "echo mended")
	page.shows("#runs", "Success")
}

func TestConsoleRecoversFromOutageAtLoad(t *testing.T) {
	s := serve(t, "")
	s.process.Want(t, 201, "POST /api/artifacts", map[string]string{"title": "Kept", "artifact_type": "code", "language": "bash", "content": "true"})
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	var broken atomic.Value
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == broken.Load() {
			http.Error(w, "<h1>Unavailable</h1>", http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)

	broken.Store("/assets/api.js")
	page := openTab(t, proxy.URL+"/#token="+s.process.Token)
	page.shows("#outage", "could not load")
	page.loading(func() { broken.Store("/api/me") })
	page.shows("#outage", "503")
	page.lacks("#sign-in")
	broken.Store("/api/artifacts")
	page.shows("#workbench")
	page.shows("#outage", "503")
	broken.Store("")
	page.shows("#library", "Kept")
	page.lacks("#outage")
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
