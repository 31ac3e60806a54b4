package projects

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sandbox/e2e/rig"
)

func TestApply(t *testing.T) {
	each(t, withDocker(bothUsers()...), func(t *testing.T, p *project) {
		assert.Regexp(t, `(?s)added +new\n.*sandbox changes apply`, p.run(t, "--", "touch", "new").Stderr)
		out := p.try(t, "--apply", "--", "sh", "-c", "touch new; exit 3")
		assert.Equal(t, 3, out.ExitCode)
		assert.Contains(t, out.Stderr, "nothing was applied")

		out = p.CLI(t, "exec", "--apply", "--json", "--", "sh", "-c", "echo edited >README")
		require.Zero(t, out.ExitCode, out.Stderr)
		assert.True(t, json.Valid([]byte(out.Stdout)), out.Stdout)
		assert.Equal(t, "edited\n", p.host(t, "cat README"))

		assert.Equal(t, 126, p.try(t, "--apply", "--", "touch", ".mcp.json").ExitCode)
		assert.Zero(t, p.CLI(t, "exec", "--apply", "--allow-protected", "--", "touch", ".mcp.json").ExitCode)
		assert.FileExists(t, p.root+"/.mcp.json")
		assert.Equal(t, 126, p.try(t, "--mode", "restrictive", "--apply", "--", "touch", "unasked").ExitCode)
	})
}

func TestAFailedApplyIsAFailure(t *testing.T) {
	p := asUser(t)
	s := p.start(t, "--apply", "--", "sh", "-c", "echo boxed >README; echo ready; cat")
	p.host(t, "echo mine >README")
	require.NoError(t, s.stdin.Close())
	out := s.wait()
	assert.Equal(t, 125, out.ExitCode)
	assert.Contains(t, out.Stderr, "README")
	assert.Equal(t, "mine\n", p.host(t, "cat README"))
}

func TestStrictModesAskAboutATerminal(t *testing.T) {
	p := asUser(t)
	for _, mode := range []string{"restrictive", "code_only"} {
		term := p.atTerminal(t, "--mode", mode, "--", "cat", "README")
		term.expect("", `(?s)A terminal, whose input can't be inspected.*\[y/N\] `)
		assert.NotContains(t, term.expect("n\n", "said no"), "hello")
		term.exits(126)
	}

	// The command's input must not take the answer to the question that follows it.
	term := p.atTerminal(t, "--mode", "restrictive", "--apply", "--", "tee", "new")
	term.expect("", `\[y/N\] `)
	term.expect("y\n", `y\r\n`)
	require.Eventually(t, func() bool { return term.currentModes().Lflag&unix.ICANON == 0 }, rig.Patience, 10*time.Millisecond)
	term.expect("typed\r\x04", `(?s)\+typed.*\[y/N\] `)
	term.expect("y\n", `added +new`)
	term.exits(0)
	assert.Equal(t, "typed\n", p.host(t, "cat new"))
}

func TestAnMCPCallGetsTheCachesOnlyInAWritableShare(t *testing.T) {
	for key, caches := range map[string]string{"shares": "", "writable_shares": "a crate\na module\n"} {
		t.Run(key, func(t *testing.T) {
			p := asUser(t)
			p.host(t, "python=/usr/bin/python3"+makeVenv+`mkdir -p ~/.cargo/registry/src ~/go/pkg/mod/cache/download
				echo a crate >~/.cargo/registry/src/file; echo a module >~/go/pkg/mod/cache/download/file
				echo `+canary+` | tee ~/.cargo/credentials.toml >~/.cargo/config.toml`)
			p.Configure(t, fmt.Sprintf("%s = [%q]", key, p.root))
			server := p.MCP(t)
			call := func(language, code string) (result struct {
				rig.Result
				VariablesLost bool `json:"variables_lost"`
			},
			) {
				require.NoError(t, server.Call(t.Context(), "run_code", map[string]any{
					"language": language, "code": code, "session": "s", "workdir": p.root, "mounts": []any{map[string]string{"from": p.root, "mode": "edit"}},
				}, &result))
				rig.RequireStatus(t, "ok", result.Result)
				return result
			}
			call("python", "kept = 1")
			result := call("bash", "check && { cd "+p.Home+"; cat .cargo/*.toml .cargo/registry/src/file go/pkg/mod/cache/download/file || true; }")
			assert.Equal(t, caches, result.Stdout)
			assert.False(t, call("python", "kept").VariablesLost)
		})
	}
}
