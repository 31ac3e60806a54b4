package toolchain_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/toolchain"
)

func shell(t *testing.T, root string) (*toolchain.Finder, *core.Description) {
	finder := &toolchain.Finder{Cache: cache.Dir(t.TempDir()), Configured: func(string) string { return "" }}
	return finder, &core.Description{
		Name: "sh", Toolchain: core.ToolchainSpec{Executables: []string{"sh"}, LocateArgs: []string{"-c", `echo "$0"`, root}},
		Installer: &core.Installer{DefaultURLs: []string{"http://public.invalid"}},
	}
}

func TestRememberedToolchainIsCheckedForPrivacy(t *testing.T) {
	root := t.TempDir()
	finder, language := shell(t, root)
	_, err := finder.Find(t.Context(), language)
	require.NoError(t, err)
	finder.Private = []string{root + "/secrets"}
	_, err = finder.Find(t.Context(), language)
	assert.ErrorContains(t, err, "would show")
}

func TestToolchainThatDoesNotAnswerIsNotThePublicRegistry(t *testing.T) {
	finder, language := shell(t, t.TempDir())
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := finder.Registry(ctx, language, nil)
	assert.ErrorContains(t, err, "stopped before it answered")
}
