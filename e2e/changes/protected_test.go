package changes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (p project) relative(changes []change) (names []string) {
	for _, c := range changes {
		names = append(names, strings.TrimPrefix(c.Path, p.dir+"/"))
	}
	return names
}

func (p project) link(t *testing.T, at, target string) {
	p.Write(t, filepath.Dir(at)+"/keep", "")
	require.NoError(t, os.Symlink(target, at))
}

func TestWhatAProtectedNameLeadsToIsProtected(t *testing.T) {
	p := newProject(t, "permissive")
	for name, text := range map[string]string{
		".git/HEAD":       "ref: refs/heads/main\n",
		".git/config":     "[core]\nhooksPath = ci/hooks\n[include]\npath = ../team.conf\n[includeIf \"onbranch:[ab]\"]\npath = ../branch.conf\n",
		"branch.conf":     "[core]\nhooksPath = branch-hooks\n",
		"sub/.git":        "gitdir: ../store\n",
		"store/HEAD":      "ref: refs/heads/main\n",
		"bare/HEAD":       "ref: refs/heads/main\n",
		"notes/HEAD":      "a note\n",
		"agent/keep":      "",
		"tools/keep":      "",
		"shared/data/csv": "",
	} {
		p.Write(t, p.dir+"/"+name, text)
	}
	for at, target := range map[string]string{
		p.dir + "/app/.vscode":         "../editor",
		p.dir + "/lefthook.yml":        "tools/hooks.yml",
		p.dir + "/.claude":             "hop",
		p.dir + "/hop":                 "agent",
		p.dir + "/agent/hooks/stop":    "../../tools/stop",
		p.dir + "/ci/hooks/pre-push":   "../../tools/push",
		p.dir + "/.mcp.json":           "later/mcp",
		p.dir + "/latest":              "tools",
		p.dir + "/.loop":               ".loop",
		p.dir + "/app/.self":           ".",
		p.Work + "/.idea":              "project/tools/idea",
		p.Home + "/.zshrc":             p.dir + "/tools/zshrc",
		p.Home + "/.config/fish/a.ext": p.dir + "/tools/fish",
	} {
		p.link(t, at, target)
	}
	p.Configure(t, fmt.Sprintf("mode = \"permissive\"\nshares = [%q]\n", p.dir+"/shared/data"))
	held := []string{
		"ci/hooks/pre-commit", "team.conf", "branch.conf", "branch-hooks/pre-commit", "store/config", "bare/hooks/update", "editor/tasks.json",
		"tools/hooks.yml", "agent/settings.json", "tools/stop", "tools/push", "tools/idea/x", "tools/zshrc", "tools/fish",
		"lib/site-packages/a:b.pth", `lib/site-packages/a\b.pth`, "lib/sitecustomize/__init__.py",
	}
	ordinary := []string{"a.txt", "tools/build", "ci/run", "notes/config", "app/main.py", "agents"}
	id := p.edit(t, `for f in "$@"; do mkdir -p "$(dirname "$f")"; echo new >"$f"; done
		ln -sfn tools hop; ln -s tools later; rm -r shared; ln -s / shared`, append(ordinary, held...)...)

	got := p.apply(t, id)
	require.Equal(t, "ok", got.Status, got.Message)
	assert.ElementsMatch(t, append(held, "hop", "later", "shared", "shared/data/csv"), p.relative(got.Protected))
	assert.ElementsMatch(t, ordinary, p.relative(got.Applied))
	for _, name := range held {
		assert.NotEqual(t, "new\n", p.read(name), name)
	}
	assert.FileExists(t, p.dir+"/shared/data/csv")
}

func TestMountingOnlyALinksTargetLeavesItProtected(t *testing.T) {
	for _, marker := range []string{".git/HEAD", "README"} {
		t.Run(marker, func(t *testing.T) {
			p := newProject(t, "permissive")
			p.Write(t, p.dir+"/"+marker, "ref: refs/heads/main\n")
			p.Write(t, p.dir+"/tools/keep", "")
			p.link(t, p.dir+"/app/.vscode", "../tools/editor")
			tools := project{p.Account, p.dir + "/tools"}

			got := p.apply(t, tools.edit(t, "mkdir editor; echo new >editor/tasks.json; echo new >build"))
			assert.Equal(t, []string{"editor/tasks.json"}, tools.relative(got.Protected))
			assert.Equal(t, "absent", tools.read("editor/tasks.json"))
			assert.Equal(t, "new\n", tools.read("build"))
		})
	}
}
