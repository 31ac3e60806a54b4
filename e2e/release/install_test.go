package release

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// shell runs a script as the tests' own user, who has the Go toolchain and its caches.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022; unset MAKEFLAGS VERSION PREFIX; "+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestInstallAndDeleteTheCheckout(t *testing.T) {
	t.Parallel()
	_, err := os.Stat(rig.Checkout(".git"))
	rig.Need(t, err == nil, "a git checkout, to clone")
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	shell(t, a.Dir, `
		git -c safe.directory='*' clone -q "file://`+rig.Checkout()+`" checkout
		make -C checkout install dist VERSION=v9.8.7 "PREFIX=$PWD/from a clone" "DIST=$PWD/dist"
		rm -rf checkout
		(cd dist && sha256sum --check --quiet ./*.sha256)
		mkdir "from an archive" && tar -C "from an archive" --strip-components 1 -xzf dist/sandbox-v9.8.7-linux-*.tar.gz`)
	for _, name := range []string{"sandbox-guest-linux-amd64", "sandbox-guest-linux-arm64", "LICENSE"} {
		assert.FileExists(t, filepath.Join(a.Dir, "from an archive", name))
	}

	a.Setenv("PATH", "/usr/bin:/bin")
	for _, program := range []string{a.Dir + "/from a clone/bin/sandbox", a.Dir + "/from an archive/sandbox"} {
		assert.Equal(t, "sandbox version v9.8.7\n", a.Exec(t, "", program, "--version").Stdout)
		assert.Zero(t, a.Exec(t, "", "grep", "-q", "// @codemirror/view/LICENSE", program).ExitCode, "the console's editor, with its licence")
		assert.Equal(t, rig.Output{Stdout: "42\n"}, a.Exec(t, "", program, "run", "-l", "python", "-c", "print(6 * 7)"))

		server := a.Program(context.WithoutCancel(t.Context()), program, "mcp")
		server.Dir = "/"
		session, err := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
		require.NoError(t, err)
		result, err := rig.MCP{ClientSession: session}.Run(t.Context(), rig.Bash("echo $((6 * 7))"))
		assert.NoError(t, err)
		assert.Equal(t, "42\n", result.Stdout)
		assert.NoError(t, session.Close())
	}
}
