package sessions

import (
	"bytes"
	"context"
	"image/png"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\n"

func TestPlotsArriveAsImages(t *testing.T) {
	a := account(t)
	a.NeedPython(t, "matplotlib")
	s := serve(t, a)
	for _, test := range []struct {
		name, session, code string
		images              int
	}{
		{"without a session", "", "plt.show(); plt.figure(); plt.plot([3])", 2},
		{"shown", "s", "plt.show()", 1},
		{"left open", "s", "", 1},
		{"saved", "s", "plt.savefig('p.png')", 1},
		{"saved and shown", "s", "plt.savefig('q.png'); plt.show()", 1},
		{"closed", "s", "plt.close()", 0},
		{"large", "s", "plt.savefig('large.png', dpi=400); plt.close()", 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := s.ok(t, test.session, rig.Python(plot+test.code))
			require.Len(t, r.images, test.images, r.text)
			assert.Empty(t, r.Stderr)
			assert.Less(t, len(r.text), 2000)
			for _, image := range r.images {
				config, err := png.DecodeConfig(bytes.NewReader(image.Data))
				require.NoError(t, err)
				assert.LessOrEqual(t, config.Width, 1568)
			}
			for _, output := range r.Outputs {
				if output.MIMEType == "image/png" {
					assert.Contains(t, output.Note, "attached")
					assert.FileExists(t, output.SavedAt)
				}
			}
		})
	}
	assert.Empty(t, s.ok(t, "s", rig.Python("1")).images, "an earlier call's")

	failed := s.try(t, "s", rig.Python(plot+"plt.show(); 1 / 0"))
	assert.Contains(t, failed.text, "Images drawn: 1.")

	fake := s.ok(t, "", rig.Bash("echo '<html>' >fake.png; echo '<svg/>' >drawing.svg"))
	assert.Empty(t, fake.images)
	assert.Contains(t, fake.text, "fake.png is not shown")
	assert.Contains(t, fake.text, "drawing.svg is not shown")
}

func TestPlotsOnTheCommandLine(t *testing.T) {
	a := account(t)
	a.NeedPython(t, "matplotlib")
	assert.Equal(t, rig.Output{}, a.CLI(t, "run", "--out", "out", "-l", "py", "-c", plot+"plt.show()"))
	assert.FileExists(t, a.Work+"/out/figure-1.png")
	assert.Contains(t, a.CLI(t, "run", "--session", "s", "-l", "py", "-c", plot+"plt.show()").Stderr, "pass --out")
}

func TestADataFrameIsTextAndHTML(t *testing.T) {
	a := account(t)
	a.NeedPython(t, "pandas")
	r := serve(t, a).ok(t, "s", rig.Python("import pandas as pd\npd.DataFrame({'price': [731]})"))
	assert.Regexp(t, `price\n0 +731`, r.value())
	assert.Contains(t, r.form("text/html"), "<td>731</td>")
	assert.Contains(t, r.text, r.value())
}

func TestProgressHasTheOutputSoFar(t *testing.T) {
	s := serve(t, account(t))
	ctx, cancel := context.WithCancel(t.Context())
	call, ended := rig.RunCode("", rig.Bash("echo first; seq 100000; echo last; sleep 100")), make(chan struct{})
	call.SetProgressToken("token")
	go func() {
		defer close(ended)
		_, _ = s.CallTool(ctx, call) // it is cancelled
	}()
	defer func() { cancel(); <-ended }()
	for before, whole := 0.0, 0; whole < 2; {
		select {
		case note := <-s.progress:
			assert.Equal(t, "token", note.ProgressToken)
			assert.Greater(t, note.Progress, before)
			assert.Less(t, len(note.Message), 2200)
			if before = note.Progress; strings.HasPrefix(note.Message, "first\n") && strings.HasSuffix(note.Message, "last\n") {
				whole++
			}
		case <-time.After(rig.Patience):
			t.Fatal("no progress with the output came")
		}
	}
}
