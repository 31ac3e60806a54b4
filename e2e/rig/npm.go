package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// NodeProject is a scratch folder whose programs can import the HTTP clients in .ci/clients.
type NodeProject struct{ Dir string }

// NewNodeProject needs Node and those packages.
func NewNodeProject(t *testing.T) NodeProject {
	t.Helper()
	_, noNode := exec.LookPath("node")
	Need(t, noNode == nil && exists(Checkout(".ci", "clients", "node_modules")), "Node and the HTTP clients (npm ci --prefix .ci)")
	p := NodeProject{t.TempDir()}
	require.NoError(t, os.Symlink(Checkout(".ci", "node_modules"), filepath.Join(p.Dir, "node_modules")))
	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "package.json"), []byte(`{"type": "module"}`), 0o600))
	return p
}

// Node runs a program that must succeed, and gives its output. It runs as the tester, who is sure to be able to read the checkout.
func (p NodeProject) Node(t *testing.T, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), CallLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "node", args...)
	cmd.Dir = p.Dir
	out, err := capture(cmd, "")
	require.NoError(t, err)
	require.Zero(t, out.ExitCode, out.Stdout+out.Stderr)
	return out.Stdout
}
