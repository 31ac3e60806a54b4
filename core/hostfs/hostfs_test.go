package hostfs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/guest/wire"
)

func TestViewFollowsLinksAndShowsNothingBeside(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(top+"/v1/lib/inner", 0o755))
	require.NoError(t, os.WriteFile(top+"/v1/tool", nil, 0o755))
	require.NoError(t, os.WriteFile(top+"/v1/secret", nil, 0o644))
	for name, target := range map[string]string{"current": "v1", "shim": top + "/current/tool", "loop": "loop", "dangling": "none"} {
		require.NoError(t, os.Symlink(target, filepath.Join(top, name)))
	}
	view := View([]string{top + "/shim", top + "/current/lib", top + "/v1/lib/inner", top + "/loop", top + "/dangling"})
	assert.Equal(t, []wire.Entry{
		{Path: top + "/current", Link: "v1"},
		{Path: top + "/shim", Link: top + "/current/tool"},
		{Path: top + "/v1/lib", IsDir: true},
		{Path: top + "/v1/tool"},
	}, slices.DeleteFunc(view, func(e wire.Entry) bool { return !Within(e.Path, top) }))
}

func TestASystemToolchainDoesNotBringAllOfUsr(t *testing.T) {
	assert.Equal(t, View(nil), View([]string{"/usr", "/usr/local/"}))
}
