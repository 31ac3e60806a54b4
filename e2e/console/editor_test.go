package console

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEditor(t *testing.T) {
	page := serve(t, "").open(t)
	page.write("python", "if x:")
	page.press(kb.Enter + "a" + kb.Enter + kb.Tab + "b")
	assert.Equal(t, "if x:\n    a\n        b", page.code())
	page.press(kb.Tab, chromedp.ModifierShift)
	assert.Equal(t, "if x:\n    a\n    b", page.code())
	assert.Equal(t, "if", page.text("#painted .token-keyword"))
	assert.Equal(t, "1\n2\n3", page.text("#gutter"))
	page.press(kb.Escape + kb.Tab)
	page.until("document.activeElement === %s", find("#inputs summary"))

	// Only the lines in view are drawn, and they know of a string that began far above.
	page.until(`(%[1]s.value = '"""' + "if x\n".repeat(5000) + 'last""" and', %[1]s.dispatchEvent(new Event("input")), %[1]s.scrollTop = 1e9)`, find("#code"))
	page.shows("#gutter", "5001")
	assert.Equal(t, "and", page.text("#painted .token-keyword"))
	assert.Less(t, strings.Count(page.text("#painted"), "\n"), 100)
}

func TestHighlighting(t *testing.T) {
	page := serve(t, "").open(t)
	page.shows("#code")
	paint := func(language string, edits ...string) []string {
		arguments, err := json.Marshal([]any{language, edits})
		require.NoError(t, err)
		return get(page, chromedp.Evaluate[[]string](`import("./assets/highlight.js").then(({Highlighter}) => {
			const [language, edits] = `+string(arguments)+`;
			const highlighter = new Highlighter(language);
			const painted = edits.map(text => (highlighter.setText(text), highlighter.paint(0, text.length))).at(-1);
			if (painted.textContent !== edits.at(-1)) throw new Error("painting changed the text");
			return [...painted.children].map(span => span.className.slice("token-".length) + " " + span.textContent);
		})`, chromedp.EvalAwaitPromise))
	}
	for _, c := range []struct {
		language, code string
		want           []string
	}{
		{"python", "def f(): return '#' # if", []string{"keyword def", "call f", "keyword return", "string '#'", "comment # if"}},
		{"javascript", "let a = `x\nif` /* c */", []string{"keyword let", "string `x\nif`", "comment /* c */"}},
		{"typescript", "interface A {} // 1", []string{"keyword interface", "type A", "comment // 1"}},
		{"bash", "for a in ${#b} a#b # c", []string{"keyword for", "keyword in", "constant ${#b}", "comment # c"}},
		{"go", "func f(a int) `\\`", []string{"keyword func", "call f", "type int", "string `\\`"}},
		{"cpp", "#include <map>\nint f('x')", []string{"keyword #include", "string <map>", "type int", "call f", "string 'x'"}},
		{"rust", `fn f<'a>('x', r#"""#)`, []string{"keyword fn", "constant 'a", "string 'x'", `string r#"""#`}},
		{"cobol", "if 1 # x", []string{}},
	} {
		assert.Equal(t, c.want, paint(c.language, c.code), c.language)
		var typed []string
		for end := range len(c.code) + 1 {
			typed = append(typed, c.code[:end])
		}
		assert.Equal(t, c.want, paint(c.language, typed...), "%s, typed a character at a time", c.language)
	}
}
