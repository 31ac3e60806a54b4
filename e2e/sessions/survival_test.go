package sessions

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// patiently repeats a call while its packages are being installed.
func (s *server) patiently(t *testing.T, request rig.Request, packages ...string) result {
	request.Packages = packages
	r, err := rig.Retry(6, func() (result, error) {
		r := s.try(t, "s", request)
		if strings.Contains(r.text, rig.RetryAdvice) {
			return r, rig.RefusalError(r.text)
		}
		return r, nil
	})
	require.NoError(t, err)
	return r
}

func TestVariablesSurviveRequestsThatChangeNothing(t *testing.T) {
	a := account(t)
	a.NeedPython(t, "pip", "numpy")
	registry := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(registry.Close)
	a.Configure(t, "[limits]\ndisk = '4MiB'\n[languages.python]\nregistry = '"+registry.URL+"'")
	s := serve(t, a)
	s.ok(t, "s", rig.Python("x = 42; open('made', 'wb').write(bytes(2 << 20))"))
	survives := func(r result) {
		t.Helper()
		assert.Equal(t, "42", r.value(), r.text)
		assert.False(t, r.VariablesLost, r.text)
	}
	read := rig.Python("x")

	assert.Contains(t, s.patiently(t, read, "nunpy").text, "nunpy could not be installed")
	survives(s.try(t, "s", read))

	upload := rig.File{Path: "sent", Content: strings.Repeat("x", 3<<20)}
	assert.Contains(t, s.try(t, "s", read.With(upload)).text, "don't fit")
	survives(s.try(t, "s", read))
	upload.Path = "made"
	survives(s.try(t, "s", read.With(upload)))

	survives(s.patiently(t, read, "numpy"))

	plugin := a.Bin + "/sandbox-plugin-python"
	program, err := os.ReadFile(plugin)
	require.NoError(t, err)
	a.Write(t, a.Bin+"/new", string(program))
	require.NoError(t, os.Chtimes(a.Bin+"/new", time.Time{}, time.Now().Add(-time.Minute)))
	require.NoError(t, os.Rename(a.Bin+"/new", plugin))
	survives(s.try(t, "s", read))
}

func TestADeniedRequestLeavesNoBoxWithoutAPool(t *testing.T) {
	a := account(t)
	a.Configure(t, "mode = 'restrictive'\n[pool]\nmemory = 0")
	s := serve(t, a)
	s.ok(t, "", rig.Python("1"))
	rig.Vanishes(t, "boxes", func() []rig.Process { return boxes(a) })
	assert.Equal(t, "denied", s.try(t, "", rig.Python("import subprocess; subprocess.run(['true'])")).Status)
	time.Sleep(500 * time.Millisecond) // the box starts in the background
	rig.Vanishes(t, "boxes", func() []rig.Process { return boxes(a) })
}
