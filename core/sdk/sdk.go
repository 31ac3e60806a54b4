// Package sdk is all that a language plugin needs: implement [Plugin] and call [Serve].
//
// The messages are documented in pluginpb/language.proto.
package sdk

import (
	"context"

	"sandbox/core/sdk/pluginpb"
)

// ProtocolVersion changes only when an older plugin could no longer work.
const ProtocolVersion = 1

// Plugin knows one or more languages and never runs them. Its methods are called concurrently.
type Plugin interface {
	// Describe gives the same answer every time. Serve fills in the protocol version.
	Describe(ctx context.Context) (*Description, error)
	// Inspect parses the source. Source that doesn't parse is a fact, not an error.
	Inspect(ctx context.Context, req *InspectRequest) (*Facts, error)
	// Plan says how to run the source in a box.
	Plan(ctx context.Context, req *PlanRequest) (*RunPlan, error)
}

// The protocol's messages.
type (
	Description     = pluginpb.Description
	Language        = pluginpb.Language
	Toolchain       = pluginpb.Toolchain
	Worker          = pluginpb.Worker // the interpreter: the program that starts in a box and waits for code
	Installer       = pluginpb.Installer
	CompilerOptions = pluginpb.CompilerOptions
	Seed            = pluginpb.Seed
	Hint            = pluginpb.Hint
	File            = pluginpb.File
	Step            = pluginpb.Step
	InspectRequest  = pluginpb.InspectRequest
	Facts           = pluginpb.Facts
	SyntaxError     = pluginpb.SyntaxError
	Parser          = pluginpb.Parser
	Finding         = pluginpb.Finding
	ImportSite      = pluginpb.ImportSite
	PlanRequest     = pluginpb.PlanRequest
	RunPlan         = pluginpb.RunPlan
)

// Placeholders that the host replaces in steps and handoffs.
const (
	BoxRoot     = "${BOX}"
	Executable  = "${TOOLCHAIN}"
	SourceName  = "${SOURCE}"
	MemoryLimit = "${MEMORY}"
	Spare       = "${SPARE}"
)

// Folders beneath the box's root, as prefixes for a file's path.
const (
	WorkDir    = "work/"
	SupportDir = "support/"
)

// Causes that a [Hint] can name.
const (
	CauseStdin     = "stdin"
	CauseMemory    = "memory"
	CauseProcesses = "processes"
	CauseDisk      = "disk"
	CauseNetwork   = "network"
	CausePackage   = "package"
	CauseFile      = "file"
	CauseProgram   = "program"
)

// AllCauses lists the causes that a host understands.
func AllCauses() []string {
	return []string{CauseStdin, CauseMemory, CauseProcesses, CauseDisk, CauseNetwork, CausePackage, CauseFile, CauseProgram}
}
