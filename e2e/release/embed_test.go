package release

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// buildEmbedders follows docs/go.md in a folder outside the workspace. It returns the manual's example, and the program
// in testdata/embedder.
func buildEmbedders(t *testing.T, a *rig.Account) (example, embedder string) {
	page := pages(t)[rig.Checkout("docs", "go.md")]
	source, err := os.ReadFile(rig.Checkout("docs", "examples", "go", "main.go"))
	require.NoError(t, err)
	require.Contains(t, page, "```go\n"+string(source)+"```", "the page must show the example as it is")

	dir := filepath.Join(a.Dir, "module")
	require.NoError(t, os.CopyFS(dir+"/awkward", os.DirFS("testdata/embedder")))
	// With the project's checksums, Go need not ask a checksum database.
	shell(t, dir, `export SRC="`+rig.Checkout()+`"; cp "$SRC/core/go.sum" .
		`+shellBlock.FindStringSubmatch(page)[1]+`
		go build -ldflags=-s -o embedder ./awkward`)
	assert.NotRegexp(t, `sandbox/(adapters|cmd|plugins)/`, shell(t, dir, "go list -deps ."))
	return dir + "/hello", dir + "/embedder"
}

func TestEmbeddingInAGoProgram(t *testing.T) {
	t.Parallel()
	example, embedder := buildEmbedders(t, rig.NewAccount(t, rig.Ordinary()))

	t.Run("with sandbox on PATH", func(t *testing.T) {
		rig.EachUser(t, func(t *testing.T, a *rig.Account) {
			a.NeedNative(t)
			// As after make install, PATH has only a link.
			require.NoError(t, os.Symlink(a.Bin+"/sandbox", a.Work+"/sandbox"))
			a.Setenv("PATH", a.Work+":/usr/bin:/bin")
			assert.Equal(t, rig.Output{Stdout: "42\n"}, a.Exec(t, "", install(t, example, a.Home)))
			assert.Len(t, a.Audit(t), 2, "the decision and the outcome")
		})
	})

	t.Run("beside the guest", func(t *testing.T) {
		a := rig.NewAccount(t, rig.Ordinary())
		a.NeedNative(t)
		a.Setenv("PATH", "/usr/bin:/bin")
		assert.Equal(t, rig.Output{Stdout: "42\n"}, a.Exec(t, "", install(t, example, a.Bin)))
	})

	t.Run("without an installation", func(t *testing.T) {
		a := rig.NewAccount(t, rig.Ordinary())
		a.Setenv("PATH", a.Work)
		out := a.Exec(t, "", install(t, example, a.Home))
		assert.Equal(t, 1, out.ExitCode)
		assert.Contains(t, out.Stderr, "can't find sandbox-guest beside this program")
		assert.Contains(t, out.Stderr, "Options.InstallDir")
	})

	t.Run("with threads that exit", func(t *testing.T) {
		rig.EachUser(t, func(t *testing.T, a *rig.Account) {
			a.NeedNative(t)
			a.Setenv("PATH", "/usr/bin:/bin")
			assert.Equal(t, rig.Output{Stdout: "42\n"}, a.Exec(t, "", install(t, embedder, a.Home), a.Bin))
		})
	})
}

// install puts a program into a folder that the account can read.
func install(t *testing.T, program, dir string) string {
	target := filepath.Join(dir, filepath.Base(program))
	require.NoError(t, os.Link(program, target))
	return target
}
