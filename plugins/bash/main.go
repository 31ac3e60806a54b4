// Command sandbox-plugin-bash teaches sandbox to inspect and run Bash.
package main

import (
	"context"

	"sandbox/core/sdk"
)

func main() { sdk.Serve(newPlugin()) }

func newPlugin() sdk.Plugin { return sdk.Guard(plugin{}, sdk.GuardOptions{SafeBytes: 16 << 10}) }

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
			{Cause: sdk.CauseProcesses, Pattern: `: fork: (?:retry: )?Resource temporarily unavailable`},
			{Cause: sdk.CauseNetwork, Pattern: `Could not resolve host|unable to resolve host address`},
		},
	}}}, nil
}

// Plan passes the script as a file, which leaves stdin to the program. Scripts that came with it are written as they were
// inspected, because Bash would read other commands from a file that has CR or CRLF line ends.
func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	files := []*sdk.File{sdk.InWorkDir(req.GetSource())}
	for _, script := range req.GetSiblings() {
		files = append(files, sdk.InWorkDir(script))
	}
	return &sdk.RunPlan{Files: files, Run: &sdk.Step{Command: []string{sdk.Executable, "--", sdk.SourceName}}}, nil
}
