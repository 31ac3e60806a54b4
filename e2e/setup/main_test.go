// Package setup tests the commands that set sandbox up and look after it: install, uninstall, mode and audit.
package setup

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func newAccount(t *testing.T) *rig.Account {
	t.Parallel()
	return rig.NewAccount(t, rig.Ordinary())
}

// succeeds gives the command's stdout.
func succeeds(t *testing.T, a *rig.Account, args ...string) string {
	t.Helper()
	out := a.CLI(t, args...)
	require.Zero(t, out.ExitCode, "%v: %s", args, out.Stderr)
	return out.Stdout
}

// refused also checks that the command changed nothing.
func refused(t *testing.T, a *rig.Account, pattern string, args ...string) {
	t.Helper()
	before := tree(t, a)
	out := a.CLI(t, args...)
	assert.Equal(t, 125, out.ExitCode, args)
	assert.Regexp(t, `\Asandbox: .*`+pattern+`.*\n\z`, out.Stderr)
	assert.Equal(t, before, tree(t, a), args)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &value), text)
	return value
}

// tree gives the text of every file in the account's home and working folders.
func tree(t *testing.T, a *rig.Account) map[string]string {
	files := map[string]string{}
	for _, root := range []string{a.Home, a.Work} {
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				files[path] = read(t, path)
			}
			return err
		}))
	}
	return files
}
