// Package tsclient tests sandbox mcp with the official TypeScript client.
package tsclient

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTypeScriptClient(t *testing.T) {
	node, noNode := exec.LookPath("node")
	_, noClient := os.Stat(rig.Checkout(".ci", "node_modules", "@modelcontextprotocol", "client"))
	rig.Need(t, noNode == nil && noClient == nil, "Node and the TypeScript MCP client (npm ci --prefix .ci)")

	cases := []struct {
		tool      string
		arguments any
		isError   bool
		text      string
		field     string
		value     any
	}{
		{"run_code", rig.Python("print('語', 6 * 7)"), false, "語 42", "stdout", "語 42\n"},
		{"run_code", rig.Python("print('x' * 200_000)"), false, "omitted", "truncated", true},
		{"run_code", rig.Bash("echo oops >&2; exit 3"), true, "oops", "exit_code", json.Number("3")},
		{"run_code", rig.Python("import subprocess"), true, "subprocess", "status", "denied"},
		{"run_code", map[string]string{"language": "cobol", "code": "1"}, true, "python", "status", nil},
		{"check_code", rig.Python("eval('1')"), false, "eval", "verdict", "deny"},
		{"sandbox_status", struct{}{}, false, "code_only", "mode", "code_only"},
	}
	var calls []mcp.CallToolParams
	for _, c := range cases {
		calls = append(calls, mcp.CallToolParams{Name: c.tool, Arguments: c.arguments})
	}
	script, err := json.Marshal(calls)
	require.NoError(t, err)

	for negotiation, version := range map[string]string{"legacy": "^2025-", "auto": "^202[6-9]-"} {
		t.Run(negotiation, func(t *testing.T) {
			t.Parallel()
			// Only whoever runs the tests is sure to be able to read the checkout.
			a := rig.NewAccount(t, rig.User{Name: "tester", UID: os.Getuid()})
			a.NeedNative(t)
			out := a.Exec(t, "", node, rig.Checkout(".ci", "mcp-client.mjs"), negotiation, string(script), a.Bin+"/sandbox", "mcp", "--mode", "code_only")
			require.Zero(t, out.ExitCode, out.Stderr)
			var got struct {
				Version string
				Tools   []string
				Replies []*mcp.CallToolResult
			}
			require.NoError(t, json.Unmarshal([]byte(out.Stdout), &got))
			assert.Regexp(t, version, got.Version)
			assert.Subset(t, got.Tools, []string{"run_code", "check_code", "sandbox_status"})
			require.Len(t, got.Replies, len(cases))
			for i, c := range cases {
				reply := got.Replies[i]
				structured, _ := reply.StructuredContent.(map[string]any)
				assert.Equal(t, c.isError, reply.IsError, "call %d", i)
				assert.Contains(t, rig.Text(reply), c.text)
				assert.Equal(t, c.value, structured[c.field], "call %d", i)
			}
		})
	}
}
