// Package install registers sandbox in the settings of Claude's clients, and takes it out again.
package install

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Client is where one client keeps its settings.
type Client struct {
	// Name is what follows `sandbox install` for it.
	Name string
	// Servers is the file that lists MCP servers, and Hooks the one with hooks and permissions, if it has such.
	Servers, Hooks string
	// MoreServers are the files of the client's other builds on this machine.
	MoreServers []string
}

// IsDesktop tells Claude Desktop from Claude Code.
func (c Client) IsDesktop() bool { return c.Hooks == "" }

// Title is the name by which its users know the client.
func (c Client) Title() string {
	if c.IsDesktop() {
		return "Claude Desktop"
	}
	return "Claude Code"
}

func (c Client) serverFiles() []string { return append([]string{c.Servers}, c.MoreServers...) }

// ClaudeCode is Claude Code in all of the user's projects.
func ClaudeCode() (Client, error) {
	home, err := os.UserHomeDir()
	moved := os.Getenv("CLAUDE_CONFIG_DIR")
	if moved != "" {
		moved, err = filepath.Abs(moved)
	}
	return Client{
		Name:    "claude-code",
		Servers: filepath.Join(cmp.Or(moved, home), ".claude.json"),
		Hooks:   filepath.Join(cmp.Or(moved, filepath.Join(home, ".claude")), "settings.json"),
	}, err
}

// ClaudeCodeProject is Claude Code in the current folder. The hook goes into the personal settings: in the shared
// ones, a path that only this machine has would block every tool for the rest of the team.
func ClaudeCodeProject() (Client, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return Client{
		Name:    "claude-code --project",
		Servers: filepath.Join(dir, ".mcp.json"),
		Hooks:   filepath.Join(dir, ".claude", "settings.local.json"),
	}, err
}

// isHooksFile tells a [Client.Hooks] from a [Client.Servers].
func isHooksFile(path string) bool { return strings.HasPrefix(filepath.Base(path), "settings.") }
