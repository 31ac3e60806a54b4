package console

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func (p tab) upload(paths ...string) {
	p.t.Helper()
	p.do(chromedp.SetUploadFiles("#file-picker", paths))
}

// drop drags files from the desktop onto the editor.
func (p tab) drop(paths ...string) {
	p.t.Helper()
	p.click("#code")
	aim := get(p, chromedp.Evaluate[[]float64]("aim"))
	for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		_, err := chromedp.Call(p.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{
			Type: step, X: aim[0], Y: aim[1], Data: &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1},
		})
		require.NoError(p.t, err)
	}
}

// A browser has one download folder, so only one test downloads.
func TestFromACSVToATableAPlotAndAFile(t *testing.T) {
	s := serve(t, "")
	s.NeedPython(t, "pandas", "matplotlib")
	page := s.open(t)
	page.upload(s.Write(t, s.Work+"/sales #1 100%.csv", "\uFEFFhairstyle,n\r\na<b,1\r\na<b,2\r\n"))
	page.shows("#file-list", "sales #1 100%.csv")
	page.fill("#timeout", "120")
	page.run("python", `import matplotlib.pyplot as plt, pandas
totals = pandas.read_csv("sales #1 100%.csv").groupby("hairstyle").sum()
plt.figure(figsize=(3, 2), dpi=100); plt.plot([1, 4, 9]); plt.show()
totals.to_csv("totals.csv")
open("data.bin", "wb").write(bytes([0, 255, 128]))
totals`)
	page.shows("#result-state", "Success")
	page.until("%s?.naturalWidth > 200", find(".plot"))
	page.shows(".markup thead", "hairstyle")
	page.shows(".markup tbody", "a<b", "3")
	assert.NotContains(t, page.text(".markup"), "vertical-align", "the table's style sheet")

	downloads := t.TempDir()
	_, err := chromedp.CallBrowser(page.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	require.NoError(t, err)
	page.click(".file")
	page.click(`[aria-label="Download totals.csv"]`)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		for name, want := range map[string]string{"data.bin": "\x00\xff\x80", "totals.csv": "hairstyle,n\na<b,3\n"} {
			saved, _ := os.ReadFile(filepath.Join(downloads, name))
			assert.Equal(t, want, string(saved))
		}
	}, rig.Patience, 20*time.Millisecond)

	page.click("#inputs summary")
	page.click("#close-session")
	page.answer("Close session")
	page.until("%s.value === '' && !%s", find("#session"), find("#sessions option"))
	page.lacks("#file-list li")
}

func TestDropReplaceAndDeleteFiles(t *testing.T) {
	s := serve(t, "mode = 'restrictive'\n[limits]\ndisk = '16MiB'\n[environments.other]")
	page := s.open(t)
	page.write("bash", "cat a.txt data/in/b.txt")
	s.Write(t, s.Work+"/data/in/b.txt", "nested")
	page.drop(s.Write(t, s.Work+"/a.txt", "old "), s.Work+"/data")
	page.shows("#file-list", "a.txt", "data/in/b.txt")
	assert.Equal(t, "cat a.txt data/in/b.txt", page.code(), "the editor takes no dropped file")

	large := s.Write(t, s.Work+"/large.bin", "")
	require.NoError(t, os.Truncate(large, 17<<20))
	page.upload(large, s.Write(t, s.Work+"/risky.py", "eval('1')"), s.Write(t, s.Work+"/a.txt", "new "))
	page.shows("dialog", "Replace", "a.txt")
	page.answer("Replace")
	page.shows("#files-problem", "large.bin was not uploaded", "limits.disk", "risky.py was not uploaded", "eval")
	page.click("#run")
	page.answer("Run")
	page.shows(".stdout", "new nested")

	page.click("#clear")
	page.pick("#environment", "other")
	page.click("#run")
	page.answer("Run")
	page.shows(".stdout", "new nested")

	page.click(`[aria-label="Delete a.txt"]`)
	page.answer("Delete")
	page.lacks(`[aria-label="Delete a.txt"]`)
	page.lacks("#files-problem")
	page.reloadDespiteEdits()
	page.shows("#file-list", "data/in/b.txt")
	assert.NotContains(t, page.text("#file-list"), "a.txt")
}

func TestUploadsWithWorkers(t *testing.T) {
	broker := rig.NewNATS(t)
	broker.Start(t)
	s := serve(t, "", "--nats", broker.URL)
	s.StartWorker(t, "--nats", broker.URL)
	page := s.open(t)
	page.shows("#files-hint", "until you reload")
	table := s.Write(t, s.Work+"/sales #1.csv", "a,1\r\n")
	s.Write(t, s.Work+"/data/bytes", "\x00\xff")
	page.drop(table, s.Write(t, s.Work+"/empty", ""), s.Work+"/data")
	page.shows("#file-list", "sales #1.csv", "empty", "data/bytes")
	s.Write(t, table, "changed after the upload")
	page.run("bash", "cat sales* empty data/bytes | od -An -tx1 | tee total.txt")
	page.shows(".stdout", "61 2c 31 0d 0a 00 ff")
	page.shows(".file", "total.txt")

	// It would fit alone, but not with the others.
	large := s.Write(t, s.Work+"/large.bin", "")
	require.NoError(t, os.Truncate(large, 32<<20))
	page.upload(large)
	page.shows("#files-problem", "large.bin was not uploaded", "32 MiB", "delete other files")
	page.lacks(`[aria-label="Delete large.bin"]`)

	page.click(`[aria-label="Delete data/bytes"]`)
	page.answer("Delete")
	page.upload(table)
	page.answer("Replace")
	page.write("bash", "cat sales*; test -e data || echo ', and no data'")
	page.save("Saved")
	page.click("#run")
	page.answer("Run")
	page.shows(".stdout", "changed after the upload, and no data")
}
