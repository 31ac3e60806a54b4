package console

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newIndex serves the Python package greeter, once release has been called.
func newIndex(t *testing.T) (url string, release func()) {
	t.Helper()
	released := make(chan struct{})
	mux := http.NewServeMux()
	mux.HandleFunc("/greeter/", func(w http.ResponseWriter, _ *http.Request) {
		<-released
		fmt.Fprint(w, `<!DOCTYPE html><a href="/greeter-1-py3-none-any.whl">file</a>`)
	})
	mux.HandleFunc("/greeter-1-py3-none-any.whl", func(w http.ResponseWriter, _ *http.Request) {
		wheel := zip.NewWriter(w)
		assert.NoError(t, wheel.AddFS(fstest.MapFS{
			"greeter.py":                   {Data: []byte("print('hello')")},
			"greeter-1.dist-info/METADATA": {Data: []byte("Metadata-Version: 2.1\nName: greeter\nVersion: 1\n")},
			"greeter-1.dist-info/WHEEL":    {Data: []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")},
			"greeter-1.dist-info/RECORD":   {},
		}))
		assert.NoError(t, wheel.Close())
	})
	index, release := httptest.NewServer(mux), sync.OnceFunc(func() { close(released) })
	t.Cleanup(func() { release(); index.Close() })
	return index.URL, release
}

func TestPackages(t *testing.T) {
	index, release := newIndex(t)
	s := serve(t, fmt.Sprintf("[languages.python]\nregistry = '%s'", index))
	s.NeedPython(t, "pip")
	page := s.open(t)
	page.click("#inputs summary")
	page.fill("#packages", "greeter>=1,<2")
	page.run("python", "import greeter")
	page.shows("#result .note", "Installing greeter>=1,<2")
	page.shows("#runs", "Installing")
	release()
	page.shows(".stdout", "hello")
	page.lacks("#result .note")

	page.fill("#packages", "missing, greeter")
	page.run("python", "import missing")
	page.shows("#result-state", "Could not run")
	page.shows("#result .note", "Could not install greeter, missing", "Check each name")
	page.shows(".installer", "No matching distribution found for missing")
}

func TestMemoryLimitAndCases(t *testing.T) {
	s := serve(t, "[limits]\nmax_memory = '1GiB'")
	page := s.open(t)
	page.upload(s.Write(t, s.Work+"/shift.txt", "19"))
	page.fill("#memory", "64")
	page.write("python", "n = int(input())\nprint(len(b'x' * (n << 20)) >> int(open('shift.txt').read()))")
	page.save("Doubles")
	page.click("#cases summary")
	for i, c := range [][2]string{{"1", "2"}, {"2", "5"}, {"200", "400"}, {"unwanted", "0"}} {
		page.click("#add-case")
		page.fill(fmt.Sprintf("#case-list li:nth-child(%d) label:first-of-type textarea", i+1), c[0])
		page.fill(fmt.Sprintf("#case-list li:nth-child(%d) label:last-of-type textarea", i+1), c[1])
	}
	page.click("#inputs summary")
	for _, window := range [][2]int64{{390, 600}, {900, 600}, {1440, 600}} {
		page.do(chromedp.EmulateViewport(window[0], window[1]))
		page.until("(%s.scrollIntoView({block: 'end'}), %s.getBoundingClientRect().top < 0)", find("#add-case"), find("#editor"))
		page.until(`["save", "run"].every(id => {
			const button = document.getElementById(id), box = button.getBoundingClientRect();
			// A disabled button lets the pointer through to its bar.
			return button.parentElement.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
		})`)
		page.fitsWidth()
	}
	page.do(chromedp.EmulateViewport(1440, 900))
	page.click("#case-list li:last-child button")
	page.click("#run")
	page.shows("dialog", "64 MiB", "3, each in a fresh box", "shift.txt")
	page.answer("Run")
	page.shows("#result", "1 of 3 cases passed")
	page.shows(".figures", "of 64 MiB")
	page.shows(".case:nth-child(1)", "Passed")
	page.shows(".case:nth-child(2)", "Wrong output", "5", "stdout\n4")
	page.click(".case:nth-child(3) summary")
	page.shows(".case:nth-child(3)", "Out of memory", "memory limit of 64")
}

func TestChangeSets(t *testing.T) {
	s := serve(t, "")
	notes := s.Write(t, s.Work+"/notes.txt", "-- old\n")
	s.Configure(t, fmt.Sprintf("writable_shares = ['%s']", s.Work))
	holds := func(want string) {
		t.Helper()
		text, err := os.ReadFile(notes)
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
	page := s.open(t)
	page.click("#inputs summary")
	page.pick("#folder", s.Work)
	page.run("bash", "echo unwanted >notes.txt")
	page.shows(".diff .removed", "--- old")
	page.shows(".diff .added", "+unwanted")
	page.lacks("#result .note")
	page.click(".changes [value=Discard]")
	page.answer("Discard")
	page.shows(".changes", "were discarded")
	page.lacks("#change-sets")
	holds("-- old\n")

	page.run("bash", "echo new >notes.txt")
	page.shows(".diff .added", "+new")
	page.click("#clear")
	page.click("#change-list button")
	s.Write(t, notes, "edited meanwhile\n")
	page.click(".changes [value=Apply]")
	page.shows(".changes .note.bad", "notes.txt")
	s.Write(t, notes, "-- old\n")
	page.click(".changes [value=Apply]")
	page.shows(".changes .note.good")
	page.lacks(".changes [value=Apply]")
	holds("new\n")
}

func TestHeaderFollowsTheMode(t *testing.T) {
	s := serve(t, "")
	page := s.open(t)
	page.shows("#setup", "permissive mode")
	s.Configure(t, "mode = 'restrictive'")
	page.run("python", "print(1)")
	page.shows("#setup", "restrictive mode")
}
