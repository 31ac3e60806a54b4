package rig

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// OverMCP is sandbox mcp.
var OverMCP = Frontend{"mcp", func(t *testing.T, a *Account) Client { return a.MCP(t) }}

// MCP is the official Go client, connected to sandbox mcp.
type MCP struct{ *mcp.ClientSession }

// MCP starts a server. When the test ends, it must exit cleanly at the end of its stdin.
func (a *Account) MCP(t *testing.T, flags ...string) MCP {
	t.Helper()
	log, err := os.CreateTemp(a.Dir, "mcp-log")
	require.NoError(t, err)
	defer log.Close()
	cmd := a.Command(context.WithoutCancel(t.Context()), append([]string{"mcp"}, flags...)...)
	cmd.Stderr = log
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd, TerminateDuration: Patience}, nil)
	t.Cleanup(func() {
		if session != nil {
			assert.NoError(t, session.Close())
		}
		if text, _ := os.ReadFile(log.Name()); t.Failed() && len(text) > 0 {
			t.Logf("the server's stderr:\n%s", text)
		}
	})
	require.NoError(t, err)
	return MCP{session}
}

// Run calls run_code.
func (m MCP) Run(ctx context.Context, request Request) (Result, error) {
	var result Result
	err := m.Call(ctx, "run_code", request, &result)
	return result, err
}

// RunCode is a call of run_code, in a session if one is named.
func RunCode(session string, request Request) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: "run_code", Arguments: struct {
		Request
		Session string `json:"session,omitempty"`
	}{request, session}}
}

// Try makes a call, whatever comes of it, and gives what a model reads and sees. A refusal leaves the answer as it is.
func (m MCP) Try(t *testing.T, call *mcp.CallToolParams, answer any) (text string, images []*mcp.ImageContent) {
	t.Helper()
	reply, err := m.CallTool(t.Context(), call)
	require.NoError(t, err)
	require.NoError(t, decodeStructured(reply, answer))
	for _, content := range reply.Content {
		if image, ok := content.(*mcp.ImageContent); ok {
			images = append(images, image)
		}
	}
	return Text(reply), images
}

// Call calls a tool and decodes its structured content into answer.
func (m MCP) Call(ctx context.Context, tool string, arguments, answer any) error {
	reply, err := m.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return err
	}
	if reply.IsError && reply.StructuredContent == nil {
		return RefusalError(Text(reply))
	}
	return decodeStructured(reply, answer)
}

func decodeStructured(reply *mcp.CallToolResult, answer any) error {
	structured, err := json.Marshal(reply.StructuredContent)
	if err != nil {
		return err
	}
	return json.Unmarshal(structured, answer)
}

// Text is what a client that ignores structured content shows its model.
func Text(reply *mcp.CallToolResult) string {
	var text strings.Builder
	for _, content := range reply.Content {
		if block, ok := content.(*mcp.TextContent); ok {
			text.WriteString(block.Text)
		}
	}
	return text.String()
}
