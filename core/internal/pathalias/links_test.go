//go:build unix

package pathalias_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core/internal/pathalias"
)

func folderWith(t *testing.T, names ...string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	return dir
}

func TestAHookAboveTheChangedFolderGivesItsTargetAName(t *testing.T) {
	dir := folderWith(t, ".git/hooks", "scripts")
	require.NoError(t, os.Symlink("../../scripts/not-yet", dir+"/.git/hooks/pre-commit"))
	links, err := pathalias.FindLinks(t.Context(), []string{dir + "/scripts"}, nil)
	require.NoError(t, err)
	folded := pathalias.Fold(dir)
	for name, want := range map[string][]string{
		"not-yet":  {folded + "/scripts/not-yet", folded + "/.git/hooks/pre-commit"},
		"not-yet2": {folded + "/scripts/not-yet2"},
	} {
		names, err := links.Names(dir + "/scripts/" + name)
		require.NoError(t, err)
		require.Equal(t, want, names)
	}
}

func TestLinksCannotMultiplyNamesWithoutBound(t *testing.T) {
	dir := folderWith(t, "src")
	for i := range 200 {
		require.NoError(t, os.Symlink("src", fmt.Sprint(dir, "/link", i)))
	}
	links, err := pathalias.FindLinks(t.Context(), []string{dir}, nil)
	require.NoError(t, err)
	deep := dir + "/src" + strings.Repeat("/"+strings.Repeat("d", 30), 120)
	for i := 0; i < 100 && err == nil; i++ {
		_, err = links.Names(fmt.Sprint(deep, "/", i))
	}
	require.ErrorContains(t, err, "too many symbolic links")
}
