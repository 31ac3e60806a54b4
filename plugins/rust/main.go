// Command sandbox-plugin-rust teaches sandbox to inspect, build and run Rust.
package main

import (
	"context"
	_ "embed"

	"sandbox/core/sdk"
)

var (
	//go:embed box/seed.sh
	seedScript []byte
	//go:embed box/build.sh
	buildScript []byte
)

const scriptPath = sdk.SupportDir + "step.sh"

func main() { sdk.Serve(newPlugin()) }

func newPlugin() sdk.Plugin { return sdk.Guard(plugin{}, sdk.GuardOptions{SafeBytes: 16 << 10}) }

type plugin struct{}

func (plugin) Describe(context.Context) (*sdk.Description, error) {
	return &sdk.Description{Version: "1.0.0", Languages: []*sdk.Language{{
		Name:       "rust",
		Aliases:    []string{"rs"},
		Extensions: []string{".rs"},
		Detects:    sdk.AllCapabilities(),
		Image:      "rust:1-slim",
		Hello:      `fn main() { println!("hello"); }`,
		Toolchain: &sdk.Toolchain{
			Executables:      []string{"rustc"},
			Variable:         "SANDBOX_RUST",
			LocateArgs:       []string{"--print", "sysroot"},
			LocateVariables:  []string{"RUSTUP_AUTO_INSTALL=0"},
			ExecutableInRoot: "bin/rustc",
			VersionArgs:      []string{"--version"},
			Selectors: []string{
				"$RUSTUP_TOOLCHAIN", "$RUSTUP_HOME", "~/.rustup/settings.toml", "$ASDF_RUST_VERSION", "~/.tool-versions",
				"$MISE_RUST_VERSION", "~/.config/mise/config.toml",
			},
			InstallHint: "install Rust 1.63 or later and a C compiler",
		},
		Hints: []*sdk.Hint{
			// A module of std that lacks its use is reported in the same words. It leaves the group empty, and so gets no advice.
			{Cause: sdk.CausePackage, Pattern: "(?:can't find crate for|missing crate|undeclared crate or module|unlinked crate) " +
				"`(?:cmp|collections|env|fmt|fs|io|iter|mem|mpsc|ops|path|process|ptr|str|sync|thread|time|(\\w+))`"},
			{Cause: sdk.CauseStdin, Pattern: `kind: UnexpectedEof`},
			{Cause: sdk.CauseMemory, Pattern: `(?m)^memory allocation of \d+ bytes failed`},
			{Cause: sdk.CauseProcesses, Pattern: `failed to spawn thread`},
			{Cause: sdk.CauseNetwork, Pattern: `failed to lookup address information`},
		},
	}}}, nil
}

// Plan names no sibling: the compiler follows mod declarations itself.
func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	return &sdk.RunPlan{
		Files: []*sdk.File{sdk.InWorkDir(req.GetSource()), {Path: scriptPath, Content: buildScript}},
		Seed:  &sdk.Seed{Files: []*sdk.File{{Path: scriptPath, Content: seedScript}}, Step: script(sdk.Executable)},
		Build: script(sdk.SourceName),
		Run:   &sdk.Step{Command: []string{sdk.BoxRoot + "/build/main"}},
	}, nil
}

func script(argument string) *sdk.Step {
	return &sdk.Step{Command: []string{"/bin/sh", sdk.BoxRoot + "/" + scriptPath, argument}}
}
