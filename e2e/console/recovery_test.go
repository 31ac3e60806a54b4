package console

import (
	"context"
	"strings"
	"syscall"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestServerDiesInARun(t *testing.T) {
	s := serve(t, "")
	page, follower := s.open(t), s.open(t)
	page.fill("#timeout", "90")
	page.run("bash", "echo so far; "+string(rig.NewSleeper()))
	follower.click("#runs button")
	for _, p := range []tab{page, follower} {
		p.shows(".stdout", "so far")
	}
	require.NoError(t, s.process.Signal(syscall.SIGKILL))
	require.Error(t, s.process.Wait())
	page.shows("#result-state", "Interrupted")
	page.click("#run")
	page.shows("#toast", "did not answer")

	s.Serve(t, "--addr", strings.TrimPrefix(s.URL, "http://"))
	for _, p := range []tab{page, follower} {
		p.shows("#result .note", "interrupted, because the server stopped")
		assert.Equal(t, "so far\n", p.text(".stdout"))
	}
	page.run("bash", "echo again")
	page.shows("#result-state", "Success")
	page.lacks("#toast")
	page.shows("#runs", "Success", "Interrupted")
	page.click("#runs li:last-child button")
	page.shows(".stdout", "so far")
}

// reloadDespiteEdits answers the browser's question whether to leave the page.
func (p tab) reloadDespiteEdits() {
	p.t.Helper()
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	questions := chromedp.Events(ctx, cdppage.JavascriptDialogOpening)
	go func() {
		for range questions {
			_, _ = chromedp.Call(ctx, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{Accept: true}) // if this fails, so does the reload
			return
		}
	}()
	p.reload()
}

func TestReloadKeepsTheProgramAndItsInputs(t *testing.T) {
	page := serve(t, "").open(t)
	page.write("bash", "cat")
	page.save("Kept")
	page.click("#inputs summary")
	page.fill("#stdin", "typed in")
	page.reload()
	page.shows("#library [aria-current=true]", "Kept")
	page.shows("#saved", "Saved")

	page.fill("#code", "cat; echo ' and edited'")
	page.reloadDespiteEdits()
	page.shows("#saved", "Edited")
	page.click("#run")
	page.answer("Run")
	page.shows(".stdout", "typed in and edited")
	page.save("Kept")
	page.lacks("#library li + li")
}

// meddle has the answer to the next request for a path, which the server does get, go through a function of the page's.
func (p tab) meddle(method, path, function string) {
	p.t.Helper()
	p.until(`(real => window.fetch = (path, options) => {
		if (options.method !== %q || !path.startsWith(%q)) return real(path, options);
		window.fetch = real;
		return real(path, options).then(%s);
	})(fetch)`, method, path, function)
}

func TestLostAndLateAnswers(t *testing.T) {
	page := serve(t, "").open(t)
	for _, method := range []string{"POST", "PUT"} {
		page.fill("#code", "by "+method)
		page.meddle(method, "api/artifacts", `() => Promise.reject(new TypeError("lost"))`)
		page.click("#save")
		page.shows("#toast", "did not answer")
		if method == "POST" {
			page.fill("#code", "edited meanwhile")
		}
		page.save("Untitled")
		page.lacks("#toast")
	}
	page.click("#new")
	page.shows(".cm-placeholder")
	page.fill("#code", "second")
	page.save("B")
	page.shows("#library", "B", "Untitled")
	assert.Equal(t, 2, get(page, chromedp.Evaluate[int](find("#library")+".children.length")))

	page.click("#new")
	page.shows(".cm-placeholder")
	page.meddle("GET", "api/artifacts/", `answer => answer.json().then(body => new Promise(resolve => window.release = () => resolve({ok: true, json: () => body})))`)
	page.click("#library li:last-child button")
	page.until("window.release")
	page.click("#library li:first-child button")
	page.shows("#code", "second")
	get(page, chromedp.Evaluate[bool]("release(), new Promise(resolve => setTimeout(resolve, 0, true))", chromedp.EvalAwaitPromise))
	assert.Equal(t, "second", page.code())

	page.fill("#search", "put  UNTITLED by")
	page.lacks("#library li + li")
	page.shows("#library", "Untitled")
}
