package console

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestEditor(t *testing.T) {
	page := serve(t, "").open(t)
	page.write("python", "if x:")
	page.press(kb.Enter + "a" + kb.Enter + kb.Tab + "b")
	assert.Equal(t, "if x:\n    a\n        b", page.code())
	page.press(kb.Tab, chromedp.ModifierShift)
	assert.Equal(t, "if x:\n    a\n    b", page.code())
	page.shows("#code .token-keyword", "if")
	page.press(kb.Escape + kb.Tab)
	page.until("!%s.contains(document.activeElement)", find("#editor"))

	// Indenting a long program is one step, and the steps before it can still be undone.
	long := strings.Repeat("old = 1\n", 299) + "old = 2"
	page.fill("#code", long)
	page.press("a", chromedp.ModifierCtrl)
	page.press(kb.Tab)
	assert.Equal(t, "    "+strings.ReplaceAll(long, "\n", "\n    "), page.code())
	page.press("z", chromedp.ModifierCtrl)
	assert.Equal(t, long, page.code())
	page.press("z", chromedp.ModifierCtrl)
	assert.Equal(t, "if x:\n    a\n    b", page.code())

	page.fill("#code", long)
	page.until("(%s.scrollTop = 0, true)", find(".cm-scroller"))
	page.press(kb.Enter)
	page.until("%s.scrollTop > 0 && %s?.getBoundingClientRect().bottom <= %s.getBoundingClientRect().bottom", find(".cm-scroller"), find(".cm-cursor"), find("#editor"))

	page.press("f", chromedp.ModifierCtrl)
	page.press("old" + kb.Enter)
	page.click(".cm-search [name=replace]")
	page.press("new")
	page.click(".cm-search [name=replaceAll]")
	assert.Equal(t, strings.ReplaceAll(long, "old", "new")+"\n", page.code())

	// Undo does not bring one program's text into another.
	page.click("#new")
	page.answer("Discard")
	page.shows(".cm-placeholder")
	page.click("#code")
	page.press("z", chromedp.ModifierCtrl)
	assert.Empty(t, page.code())
}

func TestListings(t *testing.T) {
	page := serve(t, "").open(t)
	for _, c := range []struct{ language, code, want string }{
		{"python", "def f():\r\n  return '''#\nif''' # if", "keyword def, call f, keyword return, string '''#, string if''', comment # if"},
		{"javascript", "let a = 1 /* c */", "keyword let, constant 1, comment /* c */"},
		{"typescript", "interface A {}", "keyword interface, type A"},
		{"bash", "if a # c", "keyword if, comment # c"},
		{"go", "func f() `\\`", "keyword func, string `\\`"},
		{"c", "return 'x';", "keyword return, string 'x'"},
		{"cpp", "class A", "keyword class"},
		{"java", "import a;", "keyword import"},
		{"rust", `fn f() "x"`, `keyword fn, string "x"`},
		{"constructor", "if 1 # x", ""},
	} {
		arguments, err := json.Marshal([]string{c.code, c.language})
		require.NoError(t, err)
		got := get(page, chromedp.Evaluate[[]string](`import("./assets/reveal.js").then(({listing}) => {
			const shown = listing(...`+string(arguments)+`);
			const coloured = [...shown.querySelectorAll("span")].map(span => span.className.slice("token-".length) + " " + span.textContent);
			return [[...shown.children].map(line => line.textContent).join("\n"), coloured.join(", ")];
		})`, chromedp.EvalAwaitPromise))
		assert.Equal(t, []string{strings.ReplaceAll(c.code, "\r", "U+000D"), c.want}, got, c.language)
	}
}

func TestWithoutNPM(t *testing.T) {
	s := serve(t, "")
	tools := t.TempDir()
	for _, name := range []string{"dirname", "rm"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(tools, name)))
	}
	stale := s.Write(t, s.Work+"/libraries.js", "from an earlier build")
	build := exec.Command("bash", rig.Checkout(".ci", "bundle"), stale)
	build.Env = []string{"PATH=" + tools}
	said, err := build.CombinedOutput()
	require.NoError(t, err, "%s", said)
	assert.Contains(t, string(said), "plain text area")
	assert.NoFileExists(t, stale)

	// Such a build serves the file that the bundle otherwise replaces.
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(target))
	mux.Handle("/assets/libraries.js", http.FileServer(http.Dir(rig.Checkout("adapters/http/console/static"))))
	plain := httptest.NewServer(mux)
	t.Cleanup(plain.Close)
	page := openTab(t, strings.Replace(s.link, s.URL, plain.URL, 1))
	page.shows("textarea#code")
	page.run("bash", `printf '\033[31mplain\033[0m'`)
	page.shows("#result-state", "Success")
	page.shows("#saved", "Edited")
	assert.Equal(t, "plain", page.text(".stdout"))
}
