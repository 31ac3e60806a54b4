package pathalias_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/internal/pathalias"
)

func TestFold(t *testing.T) {
	for path, want := range map[string]string{
		"/p/.GIT/Config":                 "/p/.git/config",
		`C:\p\.git. .\config`:            "/c/p/.git/config",
		"/p/.git::$INDEX_ALLOCATION/x":   "/p/.git/x",
		"/p/.mcp.json:stream":            "/p/.mcp.json",
		"/p/.g\u200cit\ufeff/x":          "/p/.git/x",
		"/p/.v\u017fcode/ta\u017f\u212a": "/p/.vscode/task",
		"/p/.pro\ufb01le":                "/p/.profile",
		"/p/.\u1e9eh":                    "/p/.ssh",
		"/p/Übung.py":                    "/p/übung.py",
	} {
		assert.Equal(t, want, pathalias.Fold(path), "%+q", path)
	}
}

func TestLinksGiveAFileMoreNames(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir+"/.git/hooks", 0o755))
	require.NoError(t, os.Mkdir(dir+"/agent", 0o755))
	require.NoError(t, os.Symlink("agent", dir+"/.claude"))
	require.NoError(t, os.Symlink("../../not-yet", dir+"/.git/hooks/pre-commit"))
	links, folded := pathalias.FindLinks([]string{dir}), pathalias.Fold(dir)
	assert.Contains(t, links.Names(dir+"/agent/settings.json"), folded+"/.claude/settings.json")
	assert.Contains(t, links.Names(dir+"/not-yet"), folded+"/.git/hooks/pre-commit")
	assert.Equal(t, []string{folded + "/agents"}, links.Names(dir+"/agents"))
}
