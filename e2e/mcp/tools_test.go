package mcp

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// account is an ordinary user's. What differs for root lies beneath the front end, and the conformance suite covers it.
func account(t *testing.T) *rig.Account {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	return a
}

type status struct {
	Mode      string
	Backend   struct{ Name, Problem string }
	Languages []struct{ Name, Problem string }
	Limits    struct {
		MemoryBytes int `json:"memory_bytes"`
	}
}

func TestToolList(t *testing.T) {
	server := account(t).MCP(t)
	assert.Equal(t, "sandbox", server.InitializeResult().ServerInfo.Name)
	list, err := server.ListTools(t.Context(), nil)
	require.NoError(t, err)
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
		assert.Regexp(t, `^[\w-]+$`, tool.Name)
		assert.NotEmpty(t, tool.Description)
	}
	assert.Subset(t, names, []string{"run_code", "check_code", "sandbox_status"})
}

func TestCheckAndStatus(t *testing.T) {
	a := account(t)
	a.Configure(t, "[limits]\nmemory = '100MiB'")
	server := a.MCP(t, "--mode", "code_only")

	var check struct {
		Verdict  string
		Findings []rig.Finding
	}
	require.NoError(t, server.Call(t.Context(), "check_code", rig.Python("x = 1\neval('x')"), &check))
	assert.Equal(t, "deny", check.Verdict)
	assert.Equal(t, []rig.Finding{{Capability: "eval", Symbol: "eval", Line: 2, Column: 1}}, check.Findings)

	var got status
	require.NoError(t, server.Call(t.Context(), "sandbox_status", struct{}{}, &got))
	assert.Equal(t, "code_only", got.Mode)
	assert.Equal(t, "native", got.Backend.Name)
	assert.Equal(t, 100<<20, got.Limits.MemoryBytes)
	assert.Contains(t, got.Languages, struct{ Name, Problem string }{Name: "python"})
}

func TestStatusWithNoBackend(t *testing.T) {
	a := account(t)
	a.ForbidUserNamespaces(t)
	var got status
	require.NoError(t, a.MCP(t, "--backend", "native").Call(t.Context(), "sandbox_status", struct{}{}, &got))
	assert.Contains(t, got.Backend.Problem, "user namespaces")
}

// Clients show a model either the text or the structured content, and cut or hide what is too long.
func TestEachFormOfAResultStandsAloneAndFits(t *testing.T) {
	server := account(t).MCP(t)
	const flood = `echo first; seq 50000 | sed 's/$/"\t</' | tee big /dev/stderr; echo last; `
	for _, c := range []struct {
		code    string
		isError bool
		limit   int
	}{{flood, false, 40_000}, {flood + "exit 3", true, 9_000}} {
		reply, err := server.CallTool(t.Context(), &mcp.CallToolParams{Name: "run_code", Arguments: rig.Bash(c.code)})
		require.NoError(t, err)
		assert.Equal(t, c.isError, reply.IsError)
		assert.Regexp(t, "(?s)first.*last", rig.Text(reply))
		assert.LessOrEqual(t, utf8.RuneCountInString(rig.Text(reply)), c.limit)

		var structured strings.Builder
		encoder := json.NewEncoder(&structured)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(reply.StructuredContent))
		assert.Regexp(t, "first.*last", structured.String())
		assert.LessOrEqual(t, utf8.RuneCountInString(structured.String()), 40_000)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	server := account(t).MCP(t)
	for _, files := range [][]rig.File{
		{{Path: "../up"}},
		{{Path: "a/../../up"}},
		{{Path: "/tmp/absolute"}},
		{{Path: "same"}, {Path: "same"}},
		{{Path: "both"}, {Path: "both/file"}},
		{{Path: "data", Content: "!", Encoding: "base64"}},
	} {
		_, err := server.Run(t.Context(), rig.Bash("true").With(files...))
		var refusal rig.RefusalError
		if assert.ErrorAs(t, err, &refusal, files) {
			assert.Contains(t, refusal.Error(), files[0].Path)
		}
	}
}

func TestARequestCannotChooseItsMode(t *testing.T) {
	server := account(t).MCP(t, "--mode", "restrictive")
	var result rig.Result
	err := server.Call(t.Context(), "run_code", map[string]string{"language": "python", "code": "import os", "mode": "permissive"}, &result)
	if err != nil {
		assert.ErrorContains(t, err, "mode")
		return
	}
	rig.RequireStatus(t, "denied", result)
}
