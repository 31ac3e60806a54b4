//go:build unix

package gitignore

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func git(t *testing.T, dir string, args ...string) string {
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func write(t *testing.T, name, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
}

func scratchHome(t *testing.T) string {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	t.Setenv("GIT_CONFIG_SYSTEM", os.DevNull)
	return home
}

func matcher(root string) *Matcher {
	return New(root, func(name string) string { return readText(filepath.Join(root, name)) })
}

// requireAsGit asks about each file from the top of the work tree, and from its folder "a".
func requireAsGit(t *testing.T, top string, files []string, detail any) {
	ignored := strings.Split(git(t, top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard"), "\x00")
	fromTop, fromA := matcher(top), matcher(filepath.Join(top, "a"))
	for _, name := range files {
		require.Equal(t, slices.Contains(ignored, name), fromTop.Ignored(name, false), "%q with %q", name, detail)
		if inA, ok := strings.CutPrefix(name, "a/"); ok {
			require.Equal(t, slices.Contains(ignored, name), fromA.Ignored(inA, false), "%q in a with %q", name, detail)
		}
	}
}

func TestPatternsMatchAsInGit(t *testing.T) {
	home, top := scratchHome(t), t.TempDir()
	var files []string
	for _, dir := range []string{"", "a/", "a/b/", "a/b/a/", "b/", "B2/c/"} {
		for _, name := range []string{"x.o", "X.O", "y", "ab", "#h", "!n", "s ", "é", "-", "]"} {
			files = append(files, dir+name)
			write(t, filepath.Join(top, dir, name), "")
		}
	}
	write(t, filepath.Join(home, ".gitconfig"), "[include]\n\tpath = more\n")
	write(t, filepath.Join(home, "more"), "[Core]\r\n  excludesFile = \"~/my ignore\" ; comment\r\n")
	git(t, top, "init", "-q")
	git(t, top, "add", "a/b/x.o", "y")
	patterns := strings.Split(`*.o|*|a|b/|/a|/y|y  |a/b|a/*|a/**|**/a|**/b/y|a/**/y|*/|/*|a**|**b|?|??|[a-x]|[!a-x]b|[]-]|[[:upper:]]*|[x|\#h|#h|\!n|s\ |é|b/*/|*/y|/*.o|**|\`, "|")
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 120 {
		if round == 90 {
			git(t, top, "config", "core.ignoreCase", "true")
		}
		var texts []string
		for _, file := range []string{top + "/.gitignore", top + "/a/.gitignore", top + "/a/b/.gitignore", top + "/.git/info/exclude", home + "/my ignore"} {
			text := []string{"", "\ufeff"}[r.IntN(2)]
			for range r.IntN(3) {
				// With ignoreCase, git has quirks of its own inside brackets.
				if pattern := patterns[r.IntN(len(patterns))]; round < 90 || !strings.Contains(pattern, "[") {
					text += []string{"", "", "!"}[r.IntN(3)] + pattern + []string{"\n", "\r\n"}[r.IntN(2)]
				}
			}
			write(t, file, text)
			texts = append(texts, text)
		}
		requireAsGit(t, top, files, texts)
	}
}

func TestEveryKindOfIndexIsRead(t *testing.T) {
	scratchHome(t)
	files := []string{"a/" + strings.Repeat("long", 50), "a/m", "a/planned", "a/untracked", "z"}
	for _, c := range []struct{ format, then string }{
		{"sha1", "update-index --index-version 4"}, {"sha256", "add -fN a/planned"}, {"sha1", "update-index --split-index"}, {"sha1", "worktree add -q ../other"},
	} {
		top := filepath.Join(t.TempDir(), "main")
		for _, name := range files {
			write(t, filepath.Join(top, name), "")
		}
		git(t, top, "init", "-q", "--object-format", c.format)
		git(t, top, "add", files[0], "a/m", "z")
		git(t, top, "commit", "-qm", "first")
		write(t, top+"/.git/info/exclude", "*\n")
		git(t, top, strings.Fields(c.then)...)
		if strings.HasPrefix(c.then, "worktree") {
			top = filepath.Join(top, "../other")
			write(t, top+"/a/planned", "")
			write(t, top+"/a/untracked", "")
		}
		requireAsGit(t, top, files, c)
		require.False(t, matcher(top).Ignored("a", true))
	}
}
