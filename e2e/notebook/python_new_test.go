package notebook

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// useNewPython gives the server the Python of .ci/test-python.
func (s server) useNewPython(t *testing.T) {
	if s.Target.Backend != "docker" {
		s.Setenv("SANDBOX_PYTHON", s.CopyNewest(t, "python")+"/python3")
		return
	}
	prefix := rig.Newest(t, "python")
	image := "sandbox-tests:" + filepath.Base(prefix)
	if len(rig.Docker(t, "images", "--quiet", image)) == 0 {
		container := rig.Docker(t, "create", rig.Image, "true")[0]
		defer rig.Docker(t, "rm", container)
		rig.Docker(t, "cp", prefix+"/.", container+":/usr/local")
		rig.Docker(t, "commit", container, image)
	}
	s.UseImage(t, image)
}

func TestNewPython(t *testing.T) {
	const square = "import sys; assert sys.version_info >= (3, 14)\nimport multiprocessing as m, concurrent.futures as f\n" +
		"def square(n): return n * n\nif __name__ == '__main__':\n    with %s as pool: print(list(pool.map(square, [1, 2, 3])))\n'value'"
	eachBackend(t, func(t *testing.T, s server) {
		s.useNewPython(t)
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for _, pool := range []string{"m.Pool(2)", "f.ProcessPoolExecutor(2)", "f.InterpreterPoolExecutor(2)"} {
				r := s.ok(t, session, rig.Python(fmt.Sprintf(square, pool)))
				assert.Equal(t, "[1, 4, 9]\n", r.Stdout+r.Stderr, pool)
				assert.Equal(t, []string{"'value'"}, r.forms("text/plain"), pool)
			}
			r := s.ok(t, session, rig.Python(fmt.Sprintf(square, "m.get_context('spawn').Pool(2)")))
			assert.Equal(t, "[1, 4, 9]\n", r.Stdout)
			assert.Equal(t, session != "", strings.Contains(r.Stderr, "uses fork in place of spawn"), r.Stderr)

			page := s.ok(t, session, rig.Python("import altair as alt\nalt.Chart(alt.Data(values=[{'n': 4711}])).mark_bar().encode(y='n:Q')")).page(t)
			assert.Equal(t, 1, strings.Count(page, `"n": 4711`), "the page has the data")
			assert.False(t, externalScript.MatchString(page))
		})
	})
}
