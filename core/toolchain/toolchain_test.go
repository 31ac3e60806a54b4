package toolchain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/cache"
)

// shimmed makes a shim that names /bin/sh and $ROOT, and counts its runs.
func shimmed(t *testing.T) (finder *Finder, language *core.Description, runs func() int) {
	dir := t.TempDir()
	t.Setenv("HOME", filepath.Join(dir, "home"))
	t.Setenv("PATH", dir)
	script := "#!/bin/sh\necho >>" + dir + "/runs\necho /bin/sh\necho \"$ROOT\"\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tool"), []byte(script), 0o755))
	finder = &Finder{Cache: cache.Dir(filepath.Join(dir, "cache")), Configured: func(string) string { return "" }}
	language = &core.Description{Name: "lang", Toolchain: core.ToolchainSpec{
		Executables: []string{"absent", "tool"}, Variable: "SANDBOX_LANG", LocateArgs: []string{"where"}, Selectors: []string{"$ROOT"},
	}}
	return finder, language, func() int {
		lines, _ := os.ReadFile(filepath.Join(dir, "runs"))
		return strings.Count(string(lines), "\n")
	}
}

func TestAShimRunsOnceForEachChoice(t *testing.T) {
	finder, language, runs := shimmed(t)
	for _, root := range []string{"/opt/a", "/opt/a", "/opt/b", "/opt/a"} {
		t.Setenv("ROOT", root)
		found, err := finder.Find(t.Context(), language)
		require.NoError(t, err)
		assert.Equal(t, core.Toolchain{Executable: "/bin/sh", Paths: []string{"/bin/sh", root}, Identity: cache.Stamp("/bin/sh")}, found)
	}
	assert.Equal(t, 2, runs())
}

func TestFoldersOfSecretsAreRefused(t *testing.T) {
	finder, language, _ := shimmed(t)
	home := os.Getenv("HOME")
	for _, root := range []string{"/", home, filepath.Dir(home), home + "/.local", home + "/.cargo"} {
		t.Setenv("ROOT", root)
		_, err := finder.Find(t.Context(), language)
		assert.ErrorContains(t, err, "a folder of its own", root)
	}
	t.Setenv("ROOT", home+"/.local/share/uv/python/lib")
	_, err := finder.Find(t.Context(), language)
	assert.NoError(t, err)
}

func TestAPrivateFolderThatEveryBoxSeesIsRefused(t *testing.T) {
	finder, language, _ := shimmed(t)
	t.Setenv("ROOT", "/opt/a")
	_, err := finder.Find(t.Context(), language)
	require.NoError(t, err)
	finder.Private = []string{"/usr/local/share/sandbox"}
	_, err = finder.Find(t.Context(), language)
	assert.ErrorContains(t, err, "set SANDBOX_HOME to another folder")
}

func TestThePluginsVariablesWin(t *testing.T) {
	finder, language, _ := shimmed(t)
	t.Setenv("ROOT", "/opt/a")
	language.Toolchain.LocateVariables = []string{"ROOT=/opt/b"}
	found, err := finder.Find(t.Context(), language)
	require.NoError(t, err)
	assert.Contains(t, found.Paths, "/opt/b")
}

func TestAPatternPicksPathsFromEitherStream(t *testing.T) {
	finder, language, _ := shimmed(t)
	language.Toolchain = core.ToolchainSpec{
		Executables: []string{"/bin/sh"}, LocateArgs: []string{"-c", "echo noise; echo '  home = /opt/a b' >&2"},
		LocatePattern: `home = (.+)`, ExecutableInRoot: "bin/tool",
	}
	found, err := finder.Find(t.Context(), language)
	require.NoError(t, err)
	assert.Equal(t, "/opt/a b/bin/tool", found.Executable)

	language.Toolchain.LocatePattern = `root = (.+)`
	_, err = finder.Find(t.Context(), language)
	assert.ErrorContains(t, err, "did not say where it is installed")
}

func TestAPluginNamesMorePaths(t *testing.T) {
	finder, language, _ := shimmed(t)
	dir := resolved(t.TempDir())
	for _, folder := range []string{"kit[1]/bin", "kit[1]/lib", "etc/kit-1", "etc/other"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, folder), 0o755))
	}
	require.NoError(t, os.WriteFile(dir+"/kit[1]/bin/tool", nil, 0o755))
	require.NoError(t, os.Symlink(dir+"/kit[1]/bin/tool", dir+"/link"))
	language.Toolchain = core.ToolchainSpec{Executables: []string{dir + "/link"}, Paths: []string{"../lib", "../absent", dir + "/etc/kit-*"}}
	found, err := finder.Find(t.Context(), language)
	require.NoError(t, err)
	assert.Equal(t, []string{dir + "/link", dir + "/kit[1]/lib", dir + "/etc/kit-1"}, found.Paths)

	language.Toolchain.Paths = []string{"/et?"}
	_, err = finder.Find(t.Context(), language)
	assert.ErrorContains(t, err, "a folder of its own")
}

func TestAFailureGivesItsWholeCauseOnOneLine(t *testing.T) {
	finder, language, _ := shimmed(t)
	language.Toolchain = core.ToolchainSpec{Executables: []string{"/bin/sh"}, LocateArgs: []string{"-c", `printf 'error:\n  %s.cnf is unreadable\n' ssl >&2; exit 1`}}
	_, err := finder.Find(t.Context(), language)
	assert.ErrorContains(t, err, "error: ssl.cnf is unreadable")
}
