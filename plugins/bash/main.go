// Command sandbox-plugin-bash teaches sandbox to inspect and run Bash.
package main

import (
	"context"

	"sandbox/core/sdk"
)

// safeBytes is the most source that can be parsed without a risk to the plugin.
const safeBytes = 16 << 10

func main() { sdk.Serve(newPlugin()) }

func newPlugin() sdk.Plugin { return sdk.Guard(plugin{}, sdk.GuardOptions{SafeBytes: safeBytes}) }

type plugin struct{}

func (plugin) Describe(context.Context) (*sdk.Description, error) {
	return &sdk.Description{Version: "1.0.0", Languages: []*sdk.Language{{
		Name:       "bash",
		Aliases:    []string{"sh", "shell"},
		Extensions: []string{".sh", ".bash"},
		Detects:    sdk.AllCapabilities(),
		Image:      "debian:bookworm-slim",
		Hello:      "echo hello",
		Toolchain: &sdk.Toolchain{
			Executables: []string{"bash"},
			Variable:    "SANDBOX_BASH",
			VersionArgs: []string{"--version"},
			InstallHint: "install Bash",
		},
		Hints: []*sdk.Hint{
			{Cause: sdk.CauseMemory, Pattern: `: cannot allocate \d+ bytes`},
			{Cause: sdk.CauseProgram, Pattern: `(?m): line \d+: ([^\s:]+): command not found$`},
		},
	}}}, nil
}
