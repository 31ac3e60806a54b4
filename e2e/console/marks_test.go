package console

import (
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
)

// marks waits until the margin has just these marks, each written as "LINE SEVERITY".
func (p tab) marks(want string) {
	p.t.Helper()
	p.until(`[...document.querySelectorAll(".cm-lint-marker")].map(marker => {
		const box = marker.getBoundingClientRect();
		return document.elementFromPoint(box.right + 12, box.y + box.height / 2).textContent + " " + marker.className.split("-").at(-1);
	}).join(", ") === %q`, want)
}

func TestMarksOfAdmission(t *testing.T) {
	page := serve(t, "mode = 'restrictive'").open(t)
	page.write("python", "x = 1\neval('x')")
	page.marks("2 error")
	page.click(".cm-lint-marker")
	aim := get(page, chromedp.Evaluate[[]float64]("aim"))
	page.do(chromedp.MouseEvent(input.DispatchMouseEventType("mouseMoved"), aim[0], aim[1]))
	page.shows(".cm-tooltip", "eval", "restrictive")
	page.write("python", "x = 1\n\nif x\n    pass")
	page.marks("3 error")
	page.write("python", "x = 1")
	page.marks("")
}

func TestMarksOfFailures(t *testing.T) {
	s := serve(t, "")
	page := s.open(t)
	page.write("python", "x = 1\neval('x')")
	page.marks("2 warning")
	page.click("#inputs summary")
	for _, session := range []string{"", "cells"} {
		page.fill("#session", session+" ")
		for language, code := range map[string]string{
			"python":     "import json\ndef f():\n    json.loads('{')\nf()",
			"javascript": "function f() {\n  const a = 1;\n  JSON.parse('{');\n}\nf();",
			"bash":       "true\ntrue\nno-such-command",
		} {
			page.run(language, code)
			page.shows(".run-about", language)
			page.shows("#result-state", "Failed")
			page.marks("3 error")
		}
	}
	page.run("bash", "true")
	page.shows("#result-state", "Success")
	page.marks("")
}

func TestFailingLinesOfCompiledPrograms(t *testing.T) {
	page := serve(t, "").open(t)
	for _, c := range []struct {
		language, status, stderr string
		want                     []int
	}{
		{"c", "compile_error", "main.c: In function ‘main’:\nmain.c:2:3: warning: unused\nmain.c:4:1: error: expected ‘;’\nmain.c:1:1: note: here\n", []int{4}},
		{"c", "error", "main.c:2:3: warning: unused\n", []int{}},
		{"go", "compile_error", "./main.go:3:2: undefined: a\n./main.go:5:2: undefined: b\n", []int{3, 5}},
		{"go", "error", "panic: no\n\nmain.f()\n\t/sandbox/work/main.go:4 +0x1d\nmain.main()\n\t/sandbox/work/main.go:8 +0xf\n", []int{4}},
		{"rust", "compile_error", "warning: unused variable\n --> main.rs:2:9\nerror[E0308]: mismatched types\n  --> main.rs:13:5\n", []int{13}},
		{"rust", "error", "thread 'main' panicked at main.rs:3:5:\nno\n", []int{3}},
		{"java", "error", "\tat java.base/java.lang.NumberFormatException.forInputString(NumberFormatException.java:67)\n\tat Main.main(Main.java:3)\n", []int{3}},
		{"python", "error", "  File \"<cell 10>\", line 2, in <module>\n  File \"<cell 9>\", line 7, in f\n  File \"/usr/lib/pip/main.py\", line 1\n", []int{2}},
	} {
		assert.Equal(t, c.want, get(page, chromedp.Evaluate[[]int](fmt.Sprintf(
			`import("./assets/traceback.js").then(({failingLines}) => failingLines({language: %q, status: %q, stderr: %s}).map(({line}) => line))`,
			c.language, c.status, literal(c.stderr)), chromedp.EvalAwaitPromise)), c.stderr)
	}
}
