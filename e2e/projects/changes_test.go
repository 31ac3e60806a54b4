package projects

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// suggested gives the arguments of the last command in a message that starts with the given words.
func suggested(t *testing.T, message, start string) []string {
	t.Helper()
	found := regexp.MustCompile("`sandbox ("+start+"[^`]*)`").FindAllStringSubmatch(message, -1)
	require.NotEmpty(t, found, message)
	return strings.Fields(found[len(found)-1][1])
}

func TestApplyingAMoveLosesNothing(t *testing.T) {
	each(t, withDocker(native(rig.Ordinary())), func(t *testing.T, p *project) {
		p.host(t, `printf '*.log\ndist/\n' >.gitignore; for f in a b c d e f; do echo $f >$f; done; touch -d '1 hour ago' empty`)
		out := p.CLI(t, "exec", "--apply", "--", "bash", "-ec",
			"mkdir dist .vscode; mv a z.log; mv empty y.log; mv b dist; mv c .env; mv d .mcp.json; mv e d; echo more >>f; mv f .vscode; mkfifo pipe")
		assert.Equal(t, 126, out.ExitCode, out.Stderr)
		assert.Contains(t, out.Stderr, `stays where it is): "c"`)
		assert.Contains(t, out.Stderr, `FIFO or a device): "pipe"`)
		assert.Equal(t, "a\nb\nc\nd\ne\nf\n", p.host(t, "test ! -e a -a ! -e b; cat y.log z.log dist/b c d e f"))

		id := suggested(t, out.Stderr, "changes apply")[3]
		assert.Equal(t, 125, p.CLI(t, "changes", "apply", id, "--allow-everything").ExitCode)
		out = p.CLI(t, "changes", "apply", id, "--allow-protected")
		require.Zero(t, out.ExitCode, out.Stderr)
		assert.Equal(t, "d\ne\nf\nmore\n", p.host(t, "test ! -e e -a ! -e f; cat .mcp.json d .vscode/f"))
	})
}

func TestWhatASessionKeepsOfIgnoredFiles(t *testing.T) {
	p := asUser(t)
	p.host(t, "echo '*.log' >.gitignore")
	assert.Contains(t, p.run(t, "--session", "w", "--", "bash", "-c", "touch gone.log; mv README moved.log").Stderr, "--include-ignored")
	p.run(t, "--session", "w", "--include-ignored", "--", "touch", "kept.log")
	out := p.CLI(t, "exec", "--session", "w", "--apply", "--", "bash", "-c", "echo more >>moved.log; ls")
	assert.Equal(t, "kept.log\nmoved.log\n", out.Stdout)
	assert.Equal(t, "kept.log\nmoved.log\nhello\nmore\n", p.host(t, "ls; cat moved.log"))
}

func TestAPendingApplyNamesTheCommandThatFinishesIt(t *testing.T) {
	p := asUser(t)
	p.Configure(t, `mode = "restrictive"`)
	for name, flags := range map[string]string{"new": "--apply", ".mcp.json": "--apply --allow-protected"} {
		pending := p.try(t, append(strings.Fields(flags), "--", "touch", name)...).Stderr
		apply := suggested(t, pending, "changes apply")
		approved := p.CLI(t, suggested(t, pending, "approvals approve")...)
		assert.Equal(t, apply, suggested(t, approved.Stdout, "changes apply"))
		out := p.CLI(t, apply...)
		assert.Zero(t, out.ExitCode, out.Stderr)
		assert.FileExists(t, p.root+"/"+name)
	}
}

func TestGitAndHiddenFiles(t *testing.T) {
	p := asUser(t)
	p.host(t, "git init -q; touch .env.example .env.sample .env.local.template; git add .; git commit -qm one; echo "+canary+" >.env.local")
	assert.Empty(t, p.run(t, "--", "bash", "-c", "git diff --exit-code && test ! -e .env.local").Stderr)

	p.host(t, "echo registry=x >.npmrc; git add .npmrc; git commit -qm two")
	assert.Contains(t, p.run(t, "--", "git", "status").Stderr, `hidden from the box: ".npmrc". In the box, git reports them as deleted`)
	assert.Empty(t, p.run(t, "--", "true").Stderr)
	p.Configure(t, `hidden_files = [".npmrc", ".env.local", "!.npmrc"]`)
	assert.Empty(t, p.run(t, "--", "git", "diff", "--exit-code").Stderr)
}

func TestGitAddInALinkedWorkTreeIsExplained(t *testing.T) {
	p := asUser(t)
	p.host(t, "git init -q; git add .; git commit -qm one; git worktree add -q ../linked; touch ../linked/new")
	p.Work = p.Home + "/linked"
	out := p.try(t, "--", "git", "add", "new")
	assert.Contains(t, out.Stderr, "run git outside")
	assert.NotContains(t, out.Stderr, "mode edit")
}
