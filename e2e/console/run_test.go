package console

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	page.shows("#run:disabled")
	sleeper.Await(t)
	page.click("#cancel")
	page.shows("#result-state", "Cancelled")
	page.shows(".stdout", "started")
	page.shows("#run:enabled")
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

func TestPlotTableAndFile(t *testing.T) {
	s := serve(t, "")
	s.NeedPython(t, "pandas", "matplotlib")
	page := s.open(t)
	page.fill("#timeout", "120")
	page.click("#inputs summary")
	page.fill("#session", "notebook")
	page.run("python", `import matplotlib.pyplot as plt, pandas
plt.figure(figsize=(3, 2), dpi=100); plt.plot([1, 4, 9]); plt.show()
open("data.bin", "wb").write(bytes([0, 255, 128]))
pandas.DataFrame({"hairstyle": ["a<b"]})`)
	page.shows("#result-state", "Success")
	page.until("%s?.naturalWidth > 200", find(".plot"))
	page.shows(".markup thead", "hairstyle")
	page.shows(".markup td", "a<b")
	assert.NotContains(t, page.text(".markup"), "vertical-align", "the table's style sheet")

	downloads := t.TempDir()
	_, err := chromedp.CallBrowser(page.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	require.NoError(t, err)
	page.click(".file")
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		saved, _ := os.ReadFile(filepath.Join(downloads, "data.bin"))
		assert.Equal(t, []byte{0, 255, 128}, saved)
	}, rig.Patience, 20*time.Millisecond)

	page.click("#close-session")
	page.answer("Close session")
	page.until("%s.value === '' && !%s", find("#session"), find("#sessions option"))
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

func TestFloodOfOutput(t *testing.T) {
	page := serve(t, "").open(t)
	page.run("bash", "seq 500000")
	page.shows("#result-state", "Success")
	page.shows("#result", "1\n2\n3\n", "\n500000\n", "passed its limit")
}
