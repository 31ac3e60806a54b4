package console

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestConfirmAndRun(t *testing.T) {
	page := serve(t, "").open(t)
	page.fill("#timeout", "25")
	page.click("#inputs summary")
	page.fill("#stdin", "from stdin")
	for language, code := range map[string]string{
		"python":     "print(input(), 6 * 7)",
		"javascript": `console.log(require("fs").readFileSync(0, "utf8"), 6 * 7)`,
		"bash":       `echo "$(cat)" $((6 * 7))`,
	} {
		page.fill("#title", "In "+language)
		page.write(language, code)
		page.press(kb.Enter, chromedp.ModifierCtrl)
		page.shows("dialog", "Run “In "+language+"”?", "Policy allows", "25 s", "no network")
		page.answer("Run")
		page.shows("#result-state", "Success")
		assert.Equal(t, "from stdin 42\n", page.text(".stdout"))
		assert.Regexp(t, `Time\s+[\d.]+ m?s\s+Exit code\s+0\s`, page.text(".figures"))
		page.click("#clear")
		page.lacks(".stdout")
	}
}

func TestDialogShowsWhatPolicySays(t *testing.T) {
	s := serve(t, "mode = 'restrictive'\n[environments.web]\nhosts = ['api.example.com']")
	page := s.open(t)
	page.pick("#environment", "web")
	page.write("python", "x = 1\neval('x')")
	page.click("#run")
	page.shows("dialog", "Policy denies", "eval line 2", "api.example.com")
	page.lacks("dialog .primary")
}

func TestCancel(t *testing.T) {
	s := serve(t, "")
	page := s.open(t)
	page.write("python", "print('never')")
	page.click("#run")
	page.answer("Cancel")

	sleeper := rig.NewSleeper()
	page.fill("#timeout", "90")
	page.run("bash", "echo started; "+string(sleeper))
	page.shows(".stdout", "started")
	page.shows("#result-state", "Running")
	sleeper.Await(t)

	page.run("bash", "echo meanwhile")
	page.shows("#result-state", "Success")
	page.click("#runs li:last-child button")
	page.click("#cancel")
	page.shows("#result-state", "Cancelled")
	// The second half of a double click.
	aim := get(page, chromedp.Evaluate[[]float64]("aim"))
	page.do(chromedp.MouseClickXY(aim[0], aim[1], chromedp.ClickCount(2)))
	page.shows(".stdout", "started")
	rig.Vanishes(t, "the program", sleeper.Processes)
	assert.NotContains(t, page.text("#runs"), "python", "the run that was not confirmed")
}

func TestFailures(t *testing.T) {
	page := serve(t, "").open(t)
	page.run("python", "import sys\nprint('so far')\nprint('it broke', file=sys.stderr)\nsys.exit(3)")
	page.shows("#result-state", "Failed")
	page.shows(".stdout", "so far")
	page.shows(".stderr", "it broke")
	assert.Regexp(t, `Exit code\s+3\s`, page.text(".figures"))

	page.fill("#timeout", "0.5")
	page.run("bash", string(rig.NewSleeper()))
	page.shows("#result-state", "Timed out")
	page.shows("#result .note", "timeout")

	page.click("#inputs summary")
	page.fill("#session", "../not a name")
	page.click("#run")
	page.shows("#toast", "session")
}

func TestRunsCanBeToldApart(t *testing.T) {
	page := serve(t, "").open(t)
	page.click("#inputs summary")
	page.fill("#stdin", "first input")
	page.run("python", "import sys\nprint(sys.stdin.read())\n# the rest")
	page.shows("#result-state", "Success")
	page.fill("#title", "Named, not saved")
	page.fill("#session", "notebook")
	page.run("bash", "echo other")
	page.shows("#runs li:first-child", "Named, not saved", "echo other", "session notebook")
	page.shows("#runs li:last-child", "print(sys.stdin.read())", "stdin first input")

	page.fill("#runs-search", "INPUT python")
	page.lacks("#runs li + li")
	page.click("#runs button")
	page.click(".source summary")
	page.shows(".source", "# the rest", "first input")
}

// With a stream each, seven tabs would use up the browser's six connections.
func TestOtherTabsFollowARun(t *testing.T) {
	s := serve(t, "")
	first := s.open(t)
	var last tab
	for range 6 {
		last = openTab(t, s.URL)
		last.shows("#runs-empty")
	}
	last.fill("#timeout", "90")
	last.run("bash", "echo from afar; "+string(rig.NewSleeper()))
	first.shows("#runs", "bash", "Running")
	first.click("#runs button")
	first.shows(".stdout", "from afar")

	// The first tab read the news for all, and another takes over.
	first.do(chromedp.Navigate("about:blank"))
	last.click("#cancel")
	last.shows("#runs", "Cancelled")
}
