package console

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestTerminal(t *testing.T) {
	page := serve(t, "").open(t)
	for printed, want := range map[string]string{
		"10%\r50%\r100%\ndone":   "100%\ndone",
		"a\r\nb\r\n":             "a\nb\n",
		"longer\rab":             "abnger",
		"longer\r\x1b[Kab":       "ab",
		"longer\x1b[2K\x1b[1Gab": "ab",
		"ab\bc\a":                "ac",
		"1\n2\n\x1b[2A3\n4\n":    "3\n4\n",
		"\x1b[?25la\x1b]0;title\ab\x1b(B\x1b[9999999C!": "ab!",
		"\x1b[31mred\nstill\x1b[0m <b>":                 "[red]\n[still] <b>",
		"\x1b[1;38;5;208m😀x\r\x1b[my":                   "y[x]",
	} {
		// A stream may be cut anywhere, so each text is also written a character at a time.
		assert.Equal(t, []string{want, want}, get(page, chromedp.Evaluate[[]string](fmt.Sprintf(`import("./assets/terminal.js").then(({Terminal}) =>
			[[%[1]s], [...%[1]s]].map(pieces => {
				const terminal = new Terminal();
				for (const piece of pieces) terminal.write(piece);
				for (const span of terminal.element.querySelectorAll("[style*=color]")) span.replaceWith("[" + span.textContent + "]");
				return terminal.element.textContent;
			}))`, literal(printed)), chromedp.EvalAwaitPromise)), "%q", printed)
	}
}

// inView is true if the last character of a text can be seen in an element without scrolling.
const inView = `((element, text) => {
	const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
	while (nodes.nextNode() && !nodes.currentNode.data.includes(text));
	const end = nodes.currentNode.data.indexOf(text) + text.length;
	range.setStart(nodes.currentNode, end - 1);
	range.setEnd(nodes.currentNode, end);
	const box = range.getBoundingClientRect();
	return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
})(%s, %q)`

func TestLongAndWideOutput(t *testing.T) {
	page := serve(t, "").open(t)
	page.run("python", `import sys
print("wide " * 80)
for n in range(100_000): print(n)
print("noise\n" * 200, file=sys.stderr)
raise ValueError("it broke")`)
	page.shows("#result-state", "Failed")
	page.shows(".stdout", "\n1\n2\n3\n", "\n99999\n")
	page.until(inView, find(".stderr"), "ValueError: it broke")
	page.until(inView, find("#result .note.warn"), "passed its limit")
	page.until("%[1]s.scrollWidth > %[1]s.clientWidth", find(".stdout"))
	page.click(".stdout-part .check")
	page.until("%[1]s.scrollWidth === %[1]s.clientWidth", find(".stdout"))
}

func TestLiveOutputStaysSelected(t *testing.T) {
	page := serve(t, "").open(t)
	page.fill("#timeout", "90")
	page.run("bash", `printf '\033[32mchosen\033[0m line\n'; for n in $(seq 900); do printf '\r%s%%' $n; sleep 0.1; done`)
	page.shows(".stdout", "chosen line", "%")
	page.until("getComputedStyle(%s).color !== getComputedStyle(%s).color", find(".stdout [style]"), find(".stdout"))
	page.click(".stdout [style]")
	aim := get(page, chromedp.Evaluate[[]float64]("aim"))
	page.do(chromedp.MouseClickXY(aim[0], aim[1], chromedp.ClickCount(2)))
	page.until("%s.innerText !== %s", find(".stdout"), literal(page.text(".stdout")))
	assert.Regexp(t, `^chosen line\n\d+%$`, page.text(".stdout"))
	page.until("String(getSelection()) === 'chosen'")
	page.until("(%s.click(), true)", find("#cancel"))
	page.shows("#result-state", "Cancelled")
	page.until("String(getSelection()) === 'chosen'")
}

func TestPlotlyChart(t *testing.T) {
	s := serve(t, "")
	s.NeedPython(t, "plotly")
	page := s.open(t)
	page.until("(%s)", hearFrames)
	page.fill("#timeout", fmt.Sprint(rig.Patience.Seconds()))
	page.run("python", `import plotly.io
class Chart:
    def _repr_html_(self):
        return plotly.io.to_html({"data": [{"type": "bar", "y": [1, 2, 3]}]}, validate=False,
            post_script="top.postMessage('bars ' + document.querySelectorAll('.point').length, '*')")
Chart()`)
	page.hears("bars 3")
	page.until("%s.clientHeight > 400", find(".page iframe"))
}
