// Command sandbox-plugin-mylang teaches sandbox to run mylang.
//
// As it stands, it runs its source with sh. Put the real toolchain and greeting in Describe, and its command line in Plan.
// sdk/pluginpb/language.proto documents every field.
package main

import (
	"context"

	"sandbox/core/sdk"
)

func main() { sdk.Serve(plugin{}) }

type plugin struct{}

func (plugin) Describe(context.Context) (*sdk.Description, error) {
	return &sdk.Description{Version: "0.1.0", Languages: []*sdk.Language{{
		Name:       "mylang",
		Extensions: []string{".mylang"},
		Hello:      "echo hello",
		Image:      "debian:bookworm-slim",
		Toolchain:  &sdk.Toolchain{Executables: []string{"sh"}, InstallHint: "install a POSIX shell"},
		// List a capability only once Inspect finds its uses with a parser. The strict modes rely on this list.
		Detects: nil,
	}}}, nil
}

// Inspect has no parser, and so no facts. sdk.Report gathers those that a parser finds.
func (plugin) Inspect(context.Context, *sdk.InspectRequest) (*sdk.Facts, error) {
	return &sdk.Facts{}, nil
}

// Plan passes the source as a file, which leaves stdin to the program.
func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	return &sdk.RunPlan{
		Files: []*sdk.File{sdk.InWorkDir(req.GetSource())},
		Run:   &sdk.Step{Command: []string{sdk.Executable, sdk.SourceName}},
	}, nil
}
