package plugins_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func newAccount(t *testing.T, user rig.User) *rig.Account {
	return rig.NewSandbox(t, rig.Target{Backend: "native", User: user}).Account
}

// writeAwkPlugin saves testdata/plugin.cjs, with the given faults, as a plugin in dir.
func writeAwkPlugin(t *testing.T, a *rig.Account, dir string, faults ...string) string {
	t.Helper()
	node, err := exec.LookPath("node")
	rig.Need(t, err == nil, "Node.js, for a plugin without the SDK")
	source, err := os.ReadFile("testdata/plugin.cjs")
	require.NoError(t, err)
	program := a.Write(t, a.Home+"/plugin.cjs", string(source))
	return a.Write(t, dir+"/sandbox-plugin-awk", fmt.Sprintf("#!/bin/sh\nexec %q %q %s\n", node, program, strings.Join(faults, " ")))
}

func succeed(t *testing.T, a *rig.Account, args ...string) string {
	t.Helper()
	out := a.CLI(t, args...)
	require.Zero(t, out.ExitCode, "%s%s", out.Stdout, out.Stderr)
	return out.Stdout
}
