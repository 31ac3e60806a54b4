// Command sandbox-plugin-go teaches sandbox to inspect, build and run Go.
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
		Name:       "go",
		Aliases:    []string{"golang"},
		Extensions: []string{".go"},
		Detects:    sdk.AllCapabilities(),
		Image:      "golang:1.26-bookworm",
		Hello:      "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println(\"hello\") }\n",
		SlowSeed:   true,
		Toolchain: &sdk.Toolchain{
			Executables:      []string{"go"},
			Variable:         "SANDBOX_GO",
			LocateArgs:       []string{"env", "GOROOT"},
			LocateVariables:  []string{"GOTOOLCHAIN=local"},
			ExecutableInRoot: "bin/go",
			VersionArgs:      []string{"version"},
			Selectors: []string{
				"$GOROOT", "$GOENV_VERSION", "~/.goenv/version", "$ASDF_GOLANG_VERSION", "~/.tool-versions",
				"$MISE_GO_VERSION", "~/.config/mise/config.toml",
			},
			InstallHint: "install Go 1.19 or later",
		},
		Hints: []*sdk.Hint{
			{Cause: sdk.CausePackage, Pattern: `could not import "?([^\s"]+)`},
			{Cause: sdk.CauseStdin, Pattern: `(?m)^(?:panic: |\d{4}/\d\d/\d\d \d\d:\d\d:\d\d )EOF$`},
			{Cause: sdk.CauseMemory, Pattern: `runtime: out of memory`},
			{Cause: sdk.CauseProcesses, Pattern: `runtime: failed to create new OS thread`},
			{Cause: sdk.CauseNetwork, Pattern: `dial \w+: lookup |dial \w+ \S+: socket: (?:operation not permitted|permission denied|address family)`},
			{Cause: sdk.CauseProgram, Pattern: `exec: "([^"]+)": executable file not found`},
		},
	}}}, nil
}
