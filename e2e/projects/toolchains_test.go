package projects

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// makeVenv installs a module and a command, as pip would.
const makeVenv = `
	"$python" -m venv --without-pip .venv
	echo 'ANSWER = 42' >"$(echo .venv/lib/python3*/site-packages)/dependency.py"
	echo -e "#!$PWD/.venv/bin/python\nimport unittest\nunittest.main(None)" >.venv/bin/check; chmod +x .venv/bin/check
	cat >test_answer.py <<-E
	import dependency, unittest
	class Test(unittest.TestCase):
	    def test(self): self.assertEqual(dependency.ANSWER, 42)
	E
`

// ownPython makes an installation of Python in the folder $1.
const ownPython = `own_python() {
	mkdir -p "$1/bin" "$1/lib"; name=$(basename "$(realpath /usr/bin/python3)")
	cp "/usr/bin/$name" "$1/bin/python3"; cp -r "/usr/lib/$name" "$1/lib"
}
`

func TestPythonAndNodeProjects(t *testing.T) {
	each(t, withDocker(bothUsers()...), func(t *testing.T, p *project) {
		p.host(t, "python=/usr/bin/python3"+makeVenv+`
			git init -q; printf '__pycache__\n.venv\nnode_modules\n' >.gitignore
			mkdir -p node_modules/{.bin,checker} web
			printf '#!/usr/bin/env node\nrequire("assert").equal(require("./answer"), 42); console.log("checked", process.cwd())' >node_modules/checker/cli.js
			echo 'module.exports = 42' >node_modules/checker/answer.js
			chmod +x node_modules/checker/cli.js; ln -s ../checker/cli.js node_modules/.bin/checker
			echo '{"scripts": {"test": "checker"}}' >package.json`)

		out := p.run(t, "--", "check")
		assert.Contains(t, out.Stderr, "Ran 1 test")
		assert.NotContains(t, out.Stderr, "not yet applied", "git ignores __pycache__")
		assert.Contains(t, p.run(t, "--", "npm", "test").Stdout, "checked")
		p.Work = p.root + "/web"
		assert.Regexp(t, `^checked .*/my-project/web\n$`, p.run(t, "--", "checker").Stdout)
	})
}

func TestAVersionManagersToolchains(t *testing.T) {
	each(t, bothUsers(), func(t *testing.T, p *project) {
		prefix, node := p.Home+"/.local/share/uv/python/cpython-3", p.Home+"/.nvm/versions/node/v1"
		p.host(t, ownPython+fmt.Sprintf(`
			own_python %[1]s.1; ln -s %[1]s.1 %[1]s; python=%[1]s/bin/python3`+makeVenv+`
			mkdir -p %[2]s/{bin,lib/node_modules/tool}; cp "$(realpath "$(command -v node)")" %[2]s/bin/node
			printf '#!/usr/bin/env node\nconsole.log(process.execPath)' >%[2]s/lib/node_modules/tool/cli.js
			chmod +x %[2]s/lib/node_modules/tool/cli.js; ln -s ../lib/node_modules/tool/cli.js %[2]s/bin/tool`, prefix, node))
		p.Setenv("PATH", node+"/bin:/usr/bin:/bin")
		assert.Equal(t, prefix+".1\n"+node+"/bin/node\n", p.shell(t, `check; python -c 'import os, sys; print(os.path.realpath(sys.base_prefix))'; tool`))

		p.host(t, "rm -r .venv; mkdir -p ~/.pyenv/versions; mv "+prefix+".1 ~/.pyenv/versions/3.99.1; printf '3.99\r\n' >.python-version")
		p.Setenv("PATH", p.Home+"/.pyenv/shims:/usr/bin:/bin")
		assert.Equal(t, p.Home+"/.pyenv/versions/3.99.1\n", p.shell(t, `python3 -c 'import sys; print(sys.prefix)'`))
	})
}

// goModule copies this repository's core to the project, and the modules that core/config needs to the account's cache.
func goModule(t *testing.T, p *project) {
	for _, module := range []string{"core", "policies"} {
		require.NoError(t, os.CopyFS(filepath.Join(p.root, module), os.DirFS(rig.Checkout(module))))
	}
	cache, err := exec.Command("go", "env", "GOMODCACHE").Output()
	require.NoError(t, err)
	download := exec.Command("go", "list", "-deps", "-test", "./config")
	download.Dir, download.Env = p.root+"/core", append(os.Environ(), "GOWORK=off", "GOFLAGS=-modcacherw", "GOSUMDB=off",
		"GOPROXY=file://"+strings.TrimSpace(string(cache))+"/cache/download", "GOMODCACHE="+p.Home+"/go/pkg/mod")
	out, err := download.CombinedOutput()
	require.NoError(t, err, "%.2000s", out)
	p.Write(t, p.Home+"/go/pkg/mod/cache/vcs/clone/config", canary)
	p.Write(t, p.Home+"/go/pkg/mod/example.com/module@v1.0.0/testdata/id_rsa", "a test's key\n")
	require.NoError(t, p.Own(p.Home))
	p.host(t, "git init -q")
	p.Setenv("SANDBOX_GO", "go")
	p.Work = p.root + "/core"
}

// The users take turns, so that Go's library is compiled only once.
func TestAGoModuleWithDependencies(t *testing.T) {
	t.Parallel()
	layers := t.TempDir()
	for _, target := range bothUsers() {
		t.Run(target.User.Name, func(t *testing.T) {
			p := newProject(t, rig.NewSandbox(t, target))
			p.Configure(t, "")
			require.NoError(t, os.CopyFS(p.State+"/cache/layers", os.DirFS(layers)))
			goModule(t, p)
			assert.Empty(t, p.run(t, "--", "git", "status").Stderr, "git does not wait for Go's library")

			out := p.run(t, "--", "bash", "-ec", `go test -v ./config; go build -v net/http 2>&1 | sed 's/^/compiled /'
				cat "$GOMODCACHE"/example.com/*/testdata/id_rsa; cat "$GOMODCACHE"/cache/vcs/clone/config || ! touch "$GOMODCACHE"/example.com/new`)
			assert.Regexp(t, `(?s)--- PASS: Test.*\nok\s+sandbox/core/config.*a test's key`, out.Stdout)
			assert.NotContains(t, out.Stdout, "compiled ", "the seed has net/http")
			assert.Contains(t, p.host(t, "cat "+p.State+"/audit.jsonl"), `{"from":"`+p.Home+`/go/pkg/mod"`)

			// What one command has compiled serves a later one only in a session.
			const build = `go build -v ./internal/hostmem 2>&1`
			for i, session := range []string{"", "", "s", "s"} {
				compiled := p.run(t, "--session", session, "--", "bash", "-c", build).Stdout
				assert.Equal(t, i < 3, strings.Contains(compiled, "hostmem"), "run %d", i)
			}
			if entries, _ := os.ReadDir(layers); len(entries) == 0 {
				require.NoError(t, os.CopyFS(layers, os.DirFS(p.State+"/cache/layers")))
			}
		})
	}
}

func TestGitInWorktreesAndSubmodules(t *testing.T) {
	each(t, bothUsers(), func(t *testing.T, p *project) {
		p.host(t, `git init -q ../library; git -C ../library commit -qm 'the library' --allow-empty
			git init -q; git submodule -q add ../library library; git add .; git commit -qm 'the first commit'
			git worktree add -q ../linked; echo changed >>../linked/README`)
		repository := snapshot(t, p.root)
		main := p.root

		p.root, p.Work = p.Home+"/linked", p.Home+"/linked"
		assert.Equal(t, " M README\n", p.run(t, "--", "git", "status", "--short").Stdout)
		assert.Regexp(t, `(?s)\+changed\n.*the first commit`, p.shell(t, "git diff; git log; test ! -e "+main+"/README"))
		assert.Contains(t, p.host(t, "cat "+p.State+"/audit.jsonl"), `{"from":"`+main+`/.git"`)
		p.root, p.Work = main+"/library", main+"/library"
		assert.Contains(t, p.shell(t, "git status; git log"), "the library")
		assert.Equal(t, repository, snapshot(t, main))

		if p.User == rig.Root {
			p.host(t, fmt.Sprintf("chown -R %d %s ~/linked; chmod 700 ~/linked", rig.Ordinary().UID, main))
			p.root, p.Work = p.Home+"/linked", p.Home+"/linked"
			assert.Equal(t, " M README\n", p.run(t, "--", "git", "status", "--short").Stdout)
		}
	})
}

func TestAProjectCannotChooseWhatIsMounted(t *testing.T) {
	p := asUser(t)
	p.host(t, `git init -q ~/private; cd ~/private; git commit -qm first --allow-empty; git worktree add -q ~/other
		mkdir -p bin lib/python3.9; touch bin/python lib/python3.9/os.py
		echo `+canary+` | tee secret .git/secret bin/secret lib/secret >/dev/null`)
	for name, arrange := range map[string]string{
		"another repository":      `echo "gitdir: $HOME/private/.git" >.git`,
		"another's work tree":     `echo "gitdir: $HOME/private/.git/worktrees/other" >.git`,
		"a link for .git":         `ln -s ~/other/.git .git`,
		"a common folder":         `mkdir meta; echo 'gitdir: meta' >.git; echo "$PWD/.git" >meta/gitdir; echo ~/private/.git >meta/commondir`,
		"a neighbour's help":      `mkdir -p ../next; echo 'gitdir: ../next' >.git; echo "$PWD/.git" >../next/gitdir; echo ~/private/.git >../next/commondir`,
		"a venv's link":           `mkdir -p .venv/bin; echo "home = $HOME/private/bin" >.venv/pyvenv.cfg; ln -s ~/private/bin/python .venv/bin`,
		"a venv's home":           `mkdir -p .venv/bin; echo "home = $HOME/private/bin" >.venv/pyvenv.cfg`,
		"a linked venv":           `touch ~/private/pyvenv.cfg; ln -s ~/private .venv; ln -s ~/private node_modules`,
		"a version that's a path": `mkdir -p ~/.rustup/toolchains; echo ../../private >rust-toolchain`,
	} {
		p.host(t, "rm -rf .git .venv meta node_modules; "+arrange)
		assert.Equal(t, "none\n", p.shell(t, "cat "+p.Home+"/private/{,.git/,bin/,lib/}secret 2>/dev/null || echo none"), name)
	}
	p.host(t, `echo "gitdir: $HOME/private/.git" >.git`)
	assert.Contains(t, p.try(t, "--", "git", "status").Stderr, "git worktree repair")
}

func TestNothingOfAProjectRunsOnTheHost(t *testing.T) {
	p := asUser(t)
	p.host(t, `git init -q; git config core.fsmonitor "touch $HOME/ran"; mkdir -p .venv/bin ~/shims; touch .venv/pyvenv.cfg
		for name in python3 node rustc bash git helper; do printf '#!/bin/sh\ntouch %s/ran\n' "$HOME" >.venv/bin/$name; done
		printf '#!/bin/sh\nhelper; exec /usr/bin/python3 "$@"\n' >~/shims/python3; chmod +x .venv/bin/* ~/shims/*`)
	p.Setenv("PATH", p.root+"/.venv/bin:"+p.Home+"/shims:/usr/bin:/bin")
	p.run(t, "--", "touch", "new")
	assert.NoFileExists(t, p.Home+"/ran")
}
