// Command sandbox-plugin-javascript teaches sandbox to inspect and run JavaScript and TypeScript on Node.js.
package main

import (
	"context"
	"embed"

	"sandbox/core/sdk"
)

var (
	//go:embed box/*js
	boxFiles embed.FS
	//go:embed locate.cjs
	locateSource string
)

const (
	typescript     = "typescript"
	interpreterDir = sdk.SupportDir + "node/"
)

func main() { sdk.Serve(newPlugin()) }

// newPlugin guards even small sources, because 16 KiB of nested functions take minutes to parse.
func newPlugin() sdk.Plugin {
	return sdk.Guard(plugin{}, sdk.GuardOptions{SafeBytes: 3 << 10, Plan: true})
}

type plugin struct{}

func (plugin) Describe(context.Context) (*sdk.Description, error) {
	interpreter, err := describeInterpreter()
	if err != nil {
		return nil, err
	}
	typed := nodeLanguage(interpreter, typescript, []string{"ts"}, []string{".ts", ".mts", ".cts"})
	typed.ConfigFile = configFile
	return &sdk.Description{Version: "1.0.0", Languages: []*sdk.Language{
		nodeLanguage(interpreter, "javascript", []string{"js", "node", "nodejs"}, []string{".js", ".mjs", ".cjs"}),
		typed,
	}}, nil
}

func describeInterpreter() (*sdk.Worker, error) {
	files, err := sdk.Embedded(boxFiles, "box", interpreterDir)
	script := sdk.BoxRoot + "/" + interpreterDir + "interpreter.cjs"
	return &sdk.Worker{Files: files, Cells: true, Step: &sdk.Step{Command: []string{sdk.Executable, "--trace-sigint", script, sdk.Spare}}}, err
}

func nodeLanguage(interpreter *sdk.Worker, name string, aliases, extensions []string) *sdk.Language {
	return &sdk.Language{
		Name:       name,
		Aliases:    aliases,
		Extensions: extensions,
		Detects:    sdk.AllCapabilities(),
		Image:      "node:22-slim",
		Hello:      `console.log("hello")`,
		Worker:     interpreter,
		Installer:  describeInstaller(),
		Toolchain: &sdk.Toolchain{
			Executables: []string{"node", "nodejs"},
			Variable:    "SANDBOX_NODE",
			LocateArgs:  []string{"-e", locateSource},
			VersionArgs: []string{"--version"},
			Selectors: []string{
				"$NODENV_VERSION", "~/.nodenv/version", "$VOLTA_HOME", "~/.volta/tools/user/platform.json",
				"$ASDF_NODEJS_VERSION", "~/.tool-versions", "$MISE_NODE_VERSION", "~/.config/mise/config.toml",
			},
			InstallHint: "install Node.js 20.6 or later",
		},
		Hints: []*sdk.Hint{
			{Cause: sdk.CausePackage, Pattern: `(?m)^\w*Error\b.*: Cannot find (?:module|package) '((?:@[^'/]+/)?[^'./#:][^'/:]*)['/]`},
			{Cause: sdk.CauseMemory, Pattern: `(?m)^FATAL ERROR: .*JavaScript heap out of memory|RangeError: Array buffer allocation failed|\[ERR_WORKER_OUT_OF_MEMORY\]`},
			{Cause: sdk.CauseProcesses, Pattern: `\[ERR_WORKER_INIT_FAILED\]|Assertion.*uv_thread_create`},
			{Cause: sdk.CauseProgram, Pattern: `Error: spawn(?:Sync)? ([^\s/]+) ENOENT`},
			{Cause: sdk.CauseFile, Pattern: `Error\b.*: Cannot find module '([./][^']*)'`},
		},
	}
}
