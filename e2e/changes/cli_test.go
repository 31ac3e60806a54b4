package changes

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestRunShowApplyAndDiscard(t *testing.T) {
	targets := []rig.Target{{Backend: "native", User: rig.Root, Frontend: rig.CLI}, {Backend: "docker", User: rig.Ordinary(), Frontend: rig.CLI}}
	rig.Each(t, targets, func(t *testing.T, s *rig.Sandbox) {
		p := addProject(t, s.Account, "permissive")
		p.Configure(t, "") // the user's own command needs no share
		out := p.CLI(t, "run", "-l", "bash", "--mount", p.dir+":edit", "--workdir", p.dir, "-c", "echo new >a.txt; rm b.txt; mkdir d; echo c >d/c.txt")
		require.Zero(t, out.ExitCode, out.Stderr)
		assert.Empty(t, out.Stdout)
		assert.Contains(t, out.Stderr, "1 added, 1 modified, 1 deleted")
		assert.Contains(t, out.Stderr, "modified  project/a.txt")
		assert.Equal(t, "old\n", p.read("a.txt"))

		id := rig.Decode[[]struct{ ID string }](t, p.CLI(t, "changes", "--json").Stdout)[0].ID
		assert.Contains(t, out.Stderr, "sandbox changes apply "+id)
		assert.Regexp(t, id+".*1 added, 1 modified, 1 deleted", p.CLI(t, "changes").Stdout)
		assert.Contains(t, p.CLI(t, "changes", "show", id).Stdout, "-old\n+new\n")
		require.Zero(t, p.CLI(t, "changes", "apply", id).ExitCode)
		assert.Equal(t, []string{"new\n", "absent", "c\n"}, []string{p.read("a.txt"), p.read("b.txt"), p.read("d/c.txt")})
		assert.Contains(t, p.CLI(t, "changes", "apply", id).Stderr, "there is no change set")
		steps, lines := p.recorded(t, "apply_changes")
		require.Equal(t, []string{"decision allow", "outcome ok"}, steps)
		assert.Regexp(t, `"digest":"(sha256:)?\w{64}".*project/d/c.txt","kind":"added"`, lines[0])

		require.Zero(t, p.CLI(t, "changes", "discard", p.edit(t, "echo newer >a.txt")).ExitCode)
		assert.Equal(t, "[]\n", p.CLI(t, "changes", "--json").Stdout)
		assert.Equal(t, "new\n", p.read("a.txt"))
		steps, _ = p.recorded(t, "discard_changes")
		assert.Equal(t, []string{"decision allow", "outcome ok"}, steps)
	})
}

func TestAStrictModeShowsAPersonTheDiff(t *testing.T) {
	p := newProject(t, "code_only")
	id := p.edit(t, `printf 'new\033[2K\rState: approved\n' >a.txt; head -c 300000 /dev/urandom >0.bin`)
	asked := p.apply(t, id)
	require.Equal(t, "pending_approval", asked.Status)
	shown := p.CLI(t, "approvals", "show", asked.ApprovalID).Stdout
	assert.Contains(t, shown, "  | -old\n  | +new\\x1b[2K\\rState: approved\n")
	assert.Contains(t, shown, "Binary content is not shown")
	assert.NotContains(t, shown, "only the start")

	p.decide(t, "deny", asked.ApprovalID)
	assert.Equal(t, "denied", p.apply(t, id).Status)
	p.decide(t, "approve", p.apply(t, id).ApprovalID)
	assert.Equal(t, "pending_approval", p.apply(t, p.edit(t, "echo other >b.txt")).Status, "an approval covers one change set")
	assert.Equal(t, "old\n", p.read("a.txt"))
	assert.Equal(t, "ok", p.apply(t, id).Status)
	assert.Contains(t, p.read("a.txt"), "new")
	steps, _ := p.recorded(t, "apply_changes")
	assert.Equal(t, []string{
		"decision ask", "approval denied", "decision deny", "decision ask", "approval approved", "decision ask", "decision allow", "outcome ok",
	}, steps)
}

func TestThePromptAtATerminal(t *testing.T) {
	p := newProject(t, "restrictive")
	id := p.edit(t, `printf 'new\033[2K\n' >a.txt`)
	p.Wrapper = nil
	atTerminal := func(keys, command string) string {
		return p.Exec(t, keys, "script", "-qec", p.Bin+"/sandbox changes "+command+" "+id, "/dev/null").Stdout
	}
	assert.Contains(t, atTerminal("", "show"), `+new\x1b[2K`)
	assert.Regexp(t, `(?s)\| \+new\\x1b.*Apply them\? \[y/N\].*said no`, atTerminal("n\n", "apply"))
	assert.Equal(t, "old\n", p.read("a.txt"))
	assert.Contains(t, atTerminal("y\n", "apply"), "The changes are applied")
	assert.Equal(t, "new\x1b[2K\n", p.read("a.txt"))
}

func TestNobodyIsAskedAboutAConflict(t *testing.T) {
	p := newProject(t, "restrictive")
	id := p.edit(t, "echo new >a.txt; rm b.txt")
	p.Write(t, p.dir+"/a.txt", "the user's\n")
	out := p.CLI(t, "changes", "apply", id)
	assert.Equal(t, 125, out.ExitCode)
	assert.Contains(t, out.Stderr, "a.txt")
	assert.Equal(t, "[]\n", p.CLI(t, "approvals", "--json").Stdout)
	assert.Equal(t, "doomed\n", p.read("b.txt"))
}

func TestProtectedChangesNeedTheFlag(t *testing.T) {
	p := newProject(t, "permissive")
	p.Write(t, p.dir+"/.git/config", "")
	p.Write(t, p.dir+"/sub/.vscode/tasks.json", "{}")
	p.Write(t, p.dir+"/agent/settings.json", "{}")
	require.NoError(t, os.Symlink("agent", p.dir+"/.claude"))
	held := []string{".git/config", ".MCP.json", "x/.git", ".Husky./pre-commit", "agent/settings.json", "GIT~1/config"}
	id := p.edit(t, `echo new >a.txt; mkdir x .Husky. GIT~1; ln -s x .config; rm -r sub; ln -s x sub
		for f in "$@"; do echo evil >"$f"; done`, append([]string{"--include-ignored"}, held...)...)

	first := p.apply(t, id)
	require.Equal(t, "ok", first.Status, first.Message)
	assert.Equal(t, []change{{p.dir + "/a.txt", "modified"}}, first.Applied)
	assert.Contains(t, first.Message, "--allow-protected "+first.RemainingID)
	assert.Equal(t, "{}", p.read("sub/.vscode/tasks.json"))
	for _, name := range held {
		assert.NotContains(t, p.read(name), "evil", name)
	}
	assert.Equal(t, "denied", p.apply(t, first.RemainingID).Status)

	assert.Equal(t, "ok", p.apply(t, "--allow-protected", first.RemainingID).Status)
	for _, name := range held {
		assert.Equal(t, "evil\n", p.read(name), name)
	}
	_, lines := p.recorded(t, "apply_changes")
	assert.Contains(t, lines[len(lines)-2], `"flagged":true`)
}

func TestAnApprovalDoesNotCoverWhatWasHeldBack(t *testing.T) {
	p := newProject(t, "restrictive")
	id := p.edit(t, "echo new >a.txt; echo evil >.mcp.json")
	asked := p.apply(t, id)
	assert.Regexp(t, `Protected, so not applied.*\.mcp\.json`, p.CLI(t, "approvals", "show", asked.ApprovalID).Stdout)
	p.decide(t, "approve", asked.ApprovalID)
	assert.Equal(t, "pending_approval", p.apply(t, "--allow-protected", id).Status)
	assert.Equal(t, "absent", p.read(".mcp.json"))
}

func TestAUsersRuleAndABrokenLogStopChanges(t *testing.T) {
	p := newProject(t, "permissive")
	id := p.edit(t, "rm b.txt")
	rule := p.Write(t, p.State+"/policies/keep.rego", `package sandbox.changes

deny contains "Nothing may be deleted." if input.changes[_].kind == "deleted"`)
	assert.Equal(t, "Nothing may be deleted.", p.apply(t, id).Message)

	require.NoError(t, os.Remove(rule))
	require.NoError(t, os.Chmod(p.State+"/audit.jsonl", 0o400))
	for _, command := range []string{"apply", "discard"} {
		assert.Contains(t, p.CLI(t, "changes", command, id).Stderr, "could not be recorded")
	}
	assert.Equal(t, "doomed\n", p.read("b.txt"))
}

func TestTheNextRunCleansUpAfterAKill(t *testing.T) {
	p := newProject(t, "permissive")
	p.Wrapper = nil
	count := func(pattern string) int {
		matches, err := filepath.Glob(pattern)
		require.NoError(t, err)
		return len(matches)
	}
	const journals = "/changes/journals/*"
	// An apply that ends before the kill is tried again.
	for attempt := 0; count(p.State+journals) == 0; attempt++ {
		require.Less(t, attempt, 5, "no apply was cut short")
		require.NoError(t, os.RemoveAll(p.dir+"/new"))
		apply := p.Command(t.Context(), "changes", "apply", p.edit(t, "mkdir new; for i in {1..1000}; do echo $i >new/$i; done"))
		before := count(p.dir + "/*")
		require.NoError(t, apply.Start())
		require.Eventually(t, func() bool { return count(p.dir+"/*") > before }, rig.CallLimit, time.Millisecond)
		require.NoError(t, apply.Process.Kill())
		_ = apply.Wait() // it was killed
	}
	out := p.CLI(t, "run", "-l", "bash", "-c", "true")
	assert.Contains(t, out.Stderr, "cut short")
	assert.Contains(t, []int{0, 1000}, count(p.dir+"/new/*"))
	steps, _ := p.recorded(t, "recover_changes")
	assert.Equal(t, []string{"outcome ok"}, steps)
}
