// Package upgrade tests today's programs with those of the last release, which .ci/released builds from git.
package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var released = sync.OnceValues(func() ([]byte, error) { return exec.Command("bash", rig.Checkout(".ci", "released")).Output() })

// today gives an account that has today's programs, with only the plugins that [before] has.
func today(t *testing.T) *rig.Account {
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	a.Setenv("SANDBOX_BACKEND", "native")
	for _, plugin := range []string{"go", "rust", "javascript", "cc", "java"} {
		require.NoError(t, os.Remove(a.Bin+"/sandbox-plugin-"+plugin))
	}
	return a
}

// before gives the same account as it was with the last release's programs.
func before(t *testing.T, a *rig.Account) *rig.Account {
	printed, err := released()
	rig.Need(t, err == nil, "a clone that has the last release's commit")
	old := *a
	// Beneath Bin, so that the rig notices a process that is left behind.
	old.Bin = filepath.Join(a.Bin, "released")
	rig.LinkTree(t, strings.TrimSpace(string(printed)), old.Bin)
	return &old
}

func succeeds(t *testing.T, a *rig.Account, args ...string) string {
	t.Helper()
	out := a.CLI(t, args...)
	require.Zero(t, out.ExitCode, "%v: %+v", args, out)
	return out.Stdout
}

type object = map[string]any
