package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMarkupStaysInert(t *testing.T) {
	canary := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("markup loaded %s", r.URL) }))
	t.Cleanup(canary.Close)
	const tag = `<img id=live src=x onerror=alert(1)>`
	html := fmt.Sprintf(`<p id=live class=primary style="position:fixed" onclick="alert(1)">kept <b>bold</b></p>%[2]s
		<style>@import "%[1]s/import";</style><link rel=stylesheet href=%[1]s/link>
		<meta http-equiv=refresh content="0;%[1]s/refresh"><img src=%[1]s/img><object data=%[1]s/object></object><a href=%[1]s/a>link</a>
		<form action=%[1]s/form><input name=childNodes><button>go</button></form>`, canary.URL, tag)
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40" id="live" onload="fetch('%[1]s/svg')">
		<image href="%[1]s/image" width="9" height="9"/></svg>`, canary.URL)

	page := serve(t, "approval = 'always'").open(t)
	inert := func() {
		t.Helper()
		assert.False(t, get(page, chromedp.Evaluate[bool]("!!"+find("#live"))))
	}
	page.write("python", fmt.Sprintf(`import sys
tag = %q
print(tag); print(tag, file=sys.stderr)
open(tag, "w").close()
open("drawing.svg", "w").write(%q)
class Value:
    def _repr_html_(self): return %q
Value()`, tag, svg, html))
	page.save(tag)
	page.click("#inputs summary")
	page.fill("#session", "s")
	page.click("#run")
	page.shows("dialog h2", tag)
	inert()
	page.answer("Ask for approval")
	page.click("#result a")
	page.shows("#approval h2", tag)
	page.shows("#inbox", tag)
	inert()
	page.click("#approve")
	page.click("#workbench-tab")

	page.shows("#result-state", "Success")
	for _, place := range []string{"#library", "#runs", "#code", ".run-title", ".stdout", ".stderr", "#result .row"} {
		page.shows(place, tag)
	}
	page.until("%s?.naturalWidth === 40", find(".plot"))
	page.shows(".markup b", "bold")
	assert.Equal(t, []string{"p", "b", "span"}, get(page, chromedp.Evaluate[[]string](
		`[...new Set([...document.querySelectorAll(".markup *")].map(e => [e.localName, ...e.getAttributeNames()].join(" ")))]`)))
	inert()
}

func TestContentPolicy(t *testing.T) {
	response, err := http.Get(serve(t, "").URL)
	require.NoError(t, err)
	defer response.Body.Close()
	policy := response.Header.Get("Content-Security-Policy")
	for _, directive := range []string{"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
		assert.Contains(t, policy, directive)
	}
	assert.NotContains(t, policy, "unsafe")
}
