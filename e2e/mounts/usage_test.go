package mounts

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// withFolder gives an account whose current folder has a folder p.
func withFolder(t *testing.T) *rig.Account {
	t.Parallel()
	a := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary()}).Account
	for _, name := range []string{".env", ".ssh/id_rsa", "sub/a"} {
		a.Write(t, a.Work+"/p/"+name, "text\n")
	}
	require.NoError(t, os.Symlink("sub/a", a.Work+"/p/link"))
	return a
}

func runBash(t *testing.T, a *rig.Account, code string, flags ...string) rig.Output {
	return a.CLI(t, append([]string{"run", "-l", "bash", "-c", code}, flags...)...)
}

func TestFileNamesTheCredentialsThatItCopies(t *testing.T) {
	a := withFolder(t)
	out := runBash(t, a, "cat p/.env", "--file", "p")
	assert.Equal(t, "text\n", out.Stdout)
	assert.Contains(t, out.Stderr, `credentials: "p/.env", "p/.ssh". Leave them out with --exclude`)
	assert.Equal(t, rig.Output{Stdout: "link\nsub\n"}, runBash(t, a, "ls -A p", "--file", "p", "--exclude", ".env", "--exclude", ".ssh"))
	assert.Equal(t, rig.Output{Stdout: "text\ntext\n"}, runBash(t, a, "cat p/.env p/.ssh/id_rsa", "--file", "p/.env", "--file", "p/.ssh"))
}

func TestAnApprovalNamesTheFilesThatItCannotShow(t *testing.T) {
	a := withFolder(t)
	a.Configure(t, `approval = "always"`)
	require.Equal(t, 126, runBash(t, a, "ls", "--file", "p").ExitCode)
	pending := rig.Decode[[]struct{ ID string }](t, a.CLI(t, "approvals", "--json").Stdout)
	require.Len(t, pending, 1)
	shown := a.CLI(t, "approvals", "show", pending[0].ID).Stdout
	for _, line := range []string{`| "p/.env" (5 B)`, `| "p/sub/a" (5 B)`, `| "p/link" (a link to "sub/a")`} {
		assert.Contains(t, shown, line)
	}
}

func TestLoadingCodeFromAMountCountsAsEval(t *testing.T) {
	a := withFolder(t)
	mount, inTmp, inside := []string{"--mount", "p:/data"}, []string{"--mount", "p:/tmp/data"}, []string{"--mount", "p:/data", "--workdir", "/data"}
	for _, c := range []struct {
		language, code string
		flags          []string
		denied         bool
	}{
		{"python", "import sys; sys.path.append('/data'); import helper", mount, true},
		{"python", "from sys import path; path[:0] = ['/data']", mount, true},
		{"python", "import sys; sys.path += ['.']", inside, true},
		{"python", "import site; site.addsitedir('/data')", mount, true},
		{"python", "import sys; sys.path.append('lib')", nil, false},
		{"python", "import sys; print(open('/data/sub/a').read(), file=sys.stderr)", mount, false},
		{"js", "require('/data/helper')", mount, true},
		{"js", "import '../../data/helper.js'", mount, true},
		{"ts", "import 'file:///tmp/data/helper.js'", inTmp, true},
		{"js", "require('/data/rows.json'); require('./helper'); require('/tmp/made.js')", mount, false},
		{"bash", "source /data/lib.sh", mount, true},
		{"bash", "source lib.sh", inside, true},
		{"bash", "cd /data; . ./lib.sh", mount, true},
		{"bash", "source lib.sh; cd /data", mount, false},
		{"bash", "cd /tmp; source lib.sh", nil, false},
	} {
		out := a.CLI(t, append([]string{"check", "--mode", "restrictive", "--json", "-l", c.language, "-c", c.code}, c.flags...)...)
		verdict := rig.Decode[struct{ Findings []struct{ Capability string } }](t, out.Stdout)
		if !c.denied {
			assert.Zero(t, out.ExitCode, c.code)
			assert.Empty(t, verdict.Findings, c.code)
		} else if assert.Equal(t, 126, out.ExitCode, c.code) && assert.NotEmpty(t, verdict.Findings, c.code) {
			assert.Equal(t, "eval", verdict.Findings[0].Capability, c.code)
		}
	}

	// These languages look for a local module beside the source, and not in the workdir.
	a.Write(t, a.Work+"/p/helper.py", "")
	a.Write(t, a.Work+"/p/helper.js", "")
	for language, code := range map[string]string{"python": "import helper", "js": "require('./helper')"} {
		out := a.CLI(t, append([]string{"run", "--mode", "restrictive", "-l", language, "-c", code}, inside...)...)
		assert.Regexp(t, "No module named|Cannot find module|restrictive mode denies", out.Stderr)
	}
}

func TestAWriteToAMountIsExplained(t *testing.T) {
	each(t, allTargets()[1:], func(t *testing.T, f *fixture) {
		f.at = "/tmp/data"
		for _, request := range []rig.Request{rig.Bash("echo >/tmp/data/new"), rig.Python("open('/tmp/data/plain', 'w')")} {
			r, err := f.try(t, request, "")
			require.NoError(t, err)
			assert.Equal(t, "The program exited with code 1. Mounts are read-only: write to the working folder, which is /sandbox/work. To change a copy of a mount, give it the mode edit.", r.Message)
		}
	})
}

func TestMountTakesDockersSuffixes(t *testing.T) {
	a := withFolder(t)
	assert.Equal(t, rig.Output{Stdout: "text\n"}, runBash(t, a, "cat /d/sub/a", "--mount", "p:/d:ro"))
	out := runBash(t, a, "true", "--mount", "p:/d:rw")
	assert.Equal(t, 125, out.ExitCode)
	assert.Contains(t, out.Stderr, ":edit")
}

func TestASessionCanDropAMountThatIsGone(t *testing.T) {
	a := withFolder(t)
	require.Zero(t, runBash(t, a, "cp /d/sub/a .", "--session", "s", "--mount", "p:/d").ExitCode)
	require.NoError(t, os.RemoveAll(a.Work+"/p"))
	assert.Contains(t, runBash(t, a, "cat a", "--session", "s").Stderr, "--no-mounts")
	assert.Equal(t, rig.Output{Stdout: "text\n"}, runBash(t, a, "cat a", "--session", "s", "--no-mounts"))
	assert.Equal(t, rig.Output{Stdout: "text\n"}, runBash(t, a, "cat a", "--session", "s"))
}

func TestFromCopiesNoHiddenFile(t *testing.T) {
	each(t, nativeTargets()[1:], func(t *testing.T, f *fixture) {
		f.put(t, "p/.env", canary)
		f.put(t, "p/a", "")
		r := f.Run(t, rig.Bash("ls -A p").With(rig.File{Path: "p", From: "p"}))
		assert.Equal(t, "a\n", r.Stdout)
		assert.Contains(t, r.Message, `not copied into the box: "p/.env"`)
		assert.Contains(t, f.Refusal(t, rig.Bash("cat e").With(rig.File{Path: "e", From: "p/.env"})), "hidden_files")
	})
}

func TestThePolicyAndTheLogSeeTheBox(t *testing.T) {
	a := withFolder(t)
	a.Write(t, a.State+"/policies/box.rego", `package sandbox.code

deny contains concat(" ", [input.mounts[0].path, input.from[0], input.env.A, input.workdir, format_int(input.limits.disk_bytes, 10)]) if input.env.A == "no"
`)
	flags := []string{"--mount", "p:/d", "--file", "p/sub", "--workdir", "/d", "--disk", "8MiB", "--env"}
	assert.Contains(t, runBash(t, a, "true", append(flags, "A=no")...).Stderr, "/d "+a.Work+"/p/sub no /d 8388608")
	assert.Equal(t, rig.Output{Stdout: "link\nsub\n"}, runBash(t, a, "ls -A", append(flags, "A="+canary)...), "the source is not in the mount")
	allowed := a.Audit(t)[1].Line
	for _, field := range []string{`"from":"` + a.Work + `/p"`, `"from":["` + a.Work + `/p/sub"]`, `"env":["A"]`, `"workdir":"/d"`, `"disk_bytes":8388608`} {
		assert.Contains(t, allowed, field)
	}
	assert.NotContains(t, allowed, canary)
}
