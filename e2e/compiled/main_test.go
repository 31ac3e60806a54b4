// Package compiled tests the languages that have a build step.
package compiled

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// goMain has its statements on line 2.
func goMain(imports, body string) rig.Request {
	return rig.Request{Language: "go", Code: "package main; import (" + imports + "); func main() {\n" + body + "\n}\n"}
}

// rustMain has its statements on line 2.
func rustMain(body string) rig.Request {
	return rig.Request{Language: "rust", Code: "fn main() {\n" + body + "\n}\n"}
}

var goHello = goMain(`"fmt"`, `fmt.Println("hello")`)

const layersDir = "/cache/layers"

// firstHome is a copy of the home in which Go's first program ran.
var firstHome struct {
	sync.Once
	dir string
}

// useGo spares an account the wait for Go's library.
func useGo(t *testing.T, s *rig.Sandbox) {
	t.Helper()
	// Outside the Once, so that every test is skipped where there can be no native box.
	first := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary(), Frontend: rig.CLI})
	firstHome.Do(func() {
		first.Setenv("SANDBOX_GO", "go")
		// Making the library takes longer than these limits, and must count against neither.
		first.Configure(t, "[limits]\ntimeout = '3s'\nmemory = '32MiB'")
		require.Equal(t, "hello\n", first.Stdout(t, goHello))
		dir := filepath.Join(filepath.Dir(first.Dir), "first-home")
		require.NoError(t, os.CopyFS(dir+layersDir, os.DirFS(first.State+layersDir)))
		firstHome.dir = dir
	})
	require.NotEmpty(t, firstHome.dir, "Go's first program did not run: see the test that tried it")
	s.Setenv("SANDBOX_GO", "go")
	s.Configure(t, "")
	require.NoError(t, os.CopyFS(s.State, os.DirFS(firstHome.dir)))
	require.NoError(t, s.Own(s.State))
}

// useRust takes the system's compiler if there is one. A rustup toolchain is in a home that other users can't enter.
func useRust(t *testing.T, s *rig.Sandbox) {
	t.Helper()
	s.Setenv("SANDBOX_RUST", "rustc")
	s.NeedPrograms(t, "rustc")
}
