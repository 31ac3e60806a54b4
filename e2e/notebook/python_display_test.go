package notebook

import (
	"bytes"
	"image"
	_ "image/png"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// needDebianPython is NeedPython for the host's modules. The tests' image has them all.
func (s server) needDebianPython(t *testing.T, modules ...string) {
	if s.Target.Backend != "docker" {
		s.NeedPython(t, modules...)
	}
}

// forms lists the data of all outputs of a type.
func (r result) forms(mimeType string) (data []string) {
	for _, output := range r.Outputs {
		if output.MIMEType == mimeType {
			data = append(data, output.Data)
		}
	}
	return data
}

// page reads the result's only HTML output from where it was saved.
func (r result) page(t *testing.T) string {
	t.Helper()
	require.Len(t, r.forms("text/html"), 1, r.text)
	path := r.form("text/html").SavedAt
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, r.text, path)
	assert.Less(t, len(r.text), 2000, "the model is not sent the page")
	return string(page)
}

// externalScript matches a page that is not self-contained.
var externalScript = regexp.MustCompile(`<script[^>]*\ssrc="http`)

func TestPythonLastValue(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.needDebianPython(t, "pandas", "jinja2")
		oneOffAndInSession(t, func(t *testing.T, session string) {
			r := s.ok(t, session, rig.Python("import pandas as pd\ndf = pd.DataFrame({'n': [1, 2]})\nprint('a')\ndisplay(df)\ndf.describe(\n)"))
			assert.Equal(t, "a\n", r.Stdout+r.Stderr)
			assert.Empty(t, r.Files)
			require.Len(t, r.forms("text/plain"), 2)
			assert.Equal(t, "   n\n0  1\n1  2", r.forms("text/plain")[0])
			assert.Regexp(t, `mean +1\.5`, r.text)
			assert.Contains(t, r.form("text/html").Data, "<table")

			assert.Contains(t, s.ok(t, session, rig.Python("import pandas\npandas.DataFrame([1, 2]).style.highlight_max()")).page(t), "yellow")

			for code, want := range map[string]string{
				"\ufeffx = 'é'\r\nx * 2\r\n": "'éé'", "1;": "", "None": "", "display(3)\nprint(1)": "3", "[n\nfor n in (1, 2)]": "[1, 2]",
			} {
				assert.Equal(t, want, s.ok(t, session, rig.Python(code)).value(), code)
			}
			elsewhere := rig.Python("open('a.txt').read()").With(rig.File{Path: "sub/a.txt", Content: "text"})
			elsewhere.Workdir = "sub"
			assert.Equal(t, "'text'", s.ok(t, session, elsewhere).value())

			r = s.try(t, session, rig.Python("x = 0\n1 / x"))
			assert.Regexp(t, `^Traceback.*\n  File ".*", line 2, in <module>\n    1 / x\n`, r.Stderr)
		})
		plain := s.CLI(t, "run", "--json", "-l", "python", "-c", "6 * 7")
		assert.Empty(t, rig.Decode[result](t, plain.Stdout).Outputs, "the command line does not ask for the value")
	})
}

func TestPythonDisplayProtocol(t *testing.T) {
	const code = `
from IPython.display import HTML, JSON, Image, Latex, Markdown, clear_output, display, update_display
import base64
display('cleared')
clear_output()
display(HTML('<b>bold</b>'), Markdown('# Title'), Latex('$x$'), JSON({'a': 1}))
display(Image(base64.b64decode('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==')))
display({'text/markdown': 'raw'}, raw=True)
display('0%', display_id='progress')
update_display('100%', display_id='progress')
class Bundle:
    def _repr_mimebundle_(self, include=None, exclude=None): return {'text/plain': 'bundle', 'text/html': '<i>bundle</i>'}, {}
class Pretty:
    def _repr_pretty_(self, printer, cycle): printer.text('pretty')
class Itself:
    def _ipython_display_(self): display(Bundle(), Pretty())
Itself()`
	eachBackend(t, func(t *testing.T, s server) {
		s.needDebianPython(t, "IPython")
		for name, start := range map[string]string{
			"with":    "import IPython; assert IPython.InteractiveShell",
			"without": "import sys; sys.path[:] = [p for p in sys.path if 'packages' not in p]; import IPython; assert not hasattr(IPython, 'embed')",
		} {
			for _, session := range []string{"", name} {
				r := s.ok(t, session, rig.Python(start+code))
				assert.Empty(t, r.Stdout+r.Stderr, name)
				assert.Equal(t, []string{"<b>bold</b>", "<i>bundle</i>"}, r.forms("text/html"), name)
				assert.Equal(t, []string{"# Title", "raw"}, r.forms("text/markdown"), name)
				assert.Equal(t, []string{"$x$"}, r.forms("text/latex"), name)
				assert.Equal(t, []string{`{"a": 1}`}, r.forms("application/json"), name)
				assert.Len(t, r.images, 1, name)
				assert.Subset(t, r.forms("text/plain"), []string{"'100%'", "bundle", "pretty"}, name)
				assert.NotRegexp(t, `cleared|'0%'|Itself`, r.text, name)
				assert.Contains(t, r.text, "# Title", name)
			}
		}
	})
}

func TestPythonChartsAndPictures(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.needDebianPython(t, "plotly", "altair", "PIL")
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for _, show := range []string{"fig.show()", "fig", "import plotly.offline as o; o.init_notebook_mode(); o.iplot([fig.data[0]])"} {
				r := s.ok(t, session, rig.Python("import plotly.graph_objects as go\nfig = go.Figure(go.Bar(y=[4711]))\n"+show))
				page := r.page(t)
				assert.Equal(t, 1, strings.Count(page, "[4711]"), "the page has the data")
				assert.Greater(t, len(page), 1<<20, "the page has plotly.js")
				assert.False(t, externalScript.MatchString(page))
				assert.Empty(t, r.Stdout+r.Stderr)
			}

			r := s.ok(t, session, rig.Python("from PIL import Image\nImage.new('RGB', (8, 8), 'red').show()\nImage.new('L', (4, 4))"))
			assert.Len(t, r.images, 2)

			r = s.ok(t, session, rig.Python("import altair as alt\nalt.Chart(alt.Data(values=[{'n': 4711}])).mark_bar().encode(y='n:Q').show()"))
			assert.Contains(t, r.page(t), "4711")
			assert.Contains(t, r.text, "vl-convert-python", "Altair alone can't make a self-contained page")
		})
	})
}

func TestPythonShowThenSave(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.needDebianPython(t, "matplotlib")
		oneOffAndInSession(t, func(t *testing.T, session string) {
			r := s.ok(t, session, rig.Python(`import matplotlib.pyplot as plt
plt.plot([1, 2]); plt.show(); plt.savefig('c.png')
fig, ax = plt.subplots(); ax.bar(['a'], [1]); plt.show(); fig.savefig('d.png')
fig, ax = plt.subplots(); ax.plot([3, 1]); display(fig); fig.savefig('f.png')
plt.plot([2, 1]); plt.show(); plt.savefig('e.svg')
print('line2d' in open('e.svg').read())`))
			assert.Subset(t, r.Paths(), []string{"c.png", "d.png", "e.svg"})
			assert.Equal(t, "True\n", r.Stdout+r.Stderr)
			assert.Len(t, r.images, 4, "each plot is attached once")
			for _, attached := range r.images {
				assert.Greater(t, countColours(t, attached.Data), 2)
			}
		})
		assert.Len(t, s.ok(t, "s", rig.Python("fig")).images, 1, "an earlier call saved it")
		r := s.ok(t, "s", rig.Python("plt.plot([1]); plt.show(); plt.title('late'); plt.savefig('g.png')"))
		assert.Contains(t, r.Stderr, "Finish the figure before plt.show()")
	})
}

func countColours(t *testing.T, png []byte) int {
	picture, _, err := image.Decode(bytes.NewReader(png))
	require.NoError(t, err)
	seen, size := map[any]bool{}, picture.Bounds().Size()
	for i := range size.X * size.Y {
		seen[picture.At(i%size.X, i/size.X)] = true
	}
	return len(seen)
}
