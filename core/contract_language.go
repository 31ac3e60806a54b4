package core

import (
	"context"
	"fmt"
	"path"
	"strings"
)

// ShellLanguage is the one language that the core knows by name, because commands are written in it.
const ShellLanguage = "bash"

// Languages is the set of installed languages. It is safe for concurrent use.
type Languages interface {
	// Lookup finds a language by its name, an alias, or a file extension with its dot, all in lower case.
	// The error for an unknown one lists the known.
	Lookup(ctx context.Context, name string) (Language, error)
	// List gives the usable languages in order of name, and an error for each plugin that can't be used.
	List(ctx context.Context) ([]Language, []error)
}

// Language knows a language and never runs it. The plugin protocol documents each field of its answers.
type Language interface {
	Describe() *Description
	// Inspect covers the source, and those of the request's files that it could import.
	Inspect(ctx context.Context, source Blob, files []Blob) (Facts, error)
	// Plan says how to run the source: as a program if cell is zero, and else as that cell of a session's interpreter.
	Plan(ctx context.Context, source Blob, files []Blob, cell int) (Plan, error)
}

// ValuePlanner is a [Language] that can be asked for the value of a program's last expression.
type ValuePlanner interface {
	// PlanWithValue is Plan for a program whose last value is to be among its outputs, if the language can give it.
	PlanWithValue(ctx context.Context, source Blob, files []Blob) (Plan, error)
}

// GradedPlanner is a [Language] that can leave out what only helps interactive use, such as unbuffered output.
type GradedPlanner interface {
	// PlanGraded is Plan for a program with a limit on its CPU time. It takes the place of PlanWithOptions and PlanWithValue.
	PlanGraded(ctx context.Context, source Blob, files []Blob, options []string, lastValue bool) (Plan, error)
}

// OptionsPlanner is a [Language] whose compiler can be given options.
type OptionsPlanner interface {
	// PlanWithOptions is Plan for a program that is compiled with options. It refuses those that the language does not allow.
	PlanWithOptions(ctx context.Context, source Blob, files []Blob, options []string) (Plan, error)
}

// Description is what a language says of itself. It must not be changed.
type Description struct {
	Name       string
	Aliases    []string
	Extensions []string
	Detects    []string
	Toolchain  ToolchainSpec
	Worker     *Worker
	Installer  *Installer
	Hints      []Hint
	Image      string
	Hello      string
	// SlowSeed is true if the seed that Hello needs is worth making ahead of time.
	SlowSeed bool
	// ConfigFile is the name of a project's settings file that plans take into account, or empty.
	ConfigFile string
	// CompilerOptions is nil if the language takes none.
	CompilerOptions *CompilerOptions
	// Plugin is the name of the plugin that serves the language, and Revision differs once that is replaced.
	Plugin, Revision string
}

// IsConfig reports whether a file is the ConfigFile or one that it may extend, as tsconfig.base.json is to tsconfig.json.
func (d *Description) IsConfig(file string) bool {
	name, extension := strings.ToLower(path.Base(file)), path.Ext(d.ConfigFile)
	return d.ConfigFile != "" && strings.HasPrefix(name, strings.TrimSuffix(d.ConfigFile, extension)) && strings.HasSuffix(name, extension)
}

// ToolchainSpec says how to find a toolchain on the host.
type ToolchainSpec struct {
	Executables      []string
	Variable         string
	LocateArgs       []string
	LocateVariables  []string
	ExecutableInRoot string
	VersionArgs      []string
	Selectors        []string
	InstallHint      string
	LocatePattern    string
	Paths            []string
}

// Worker says how to boot an interpreter that then waits for code. The plugin protocol gave it this name, and it has
// nothing to do with the workers of a cluster.
type Worker struct {
	Files []Blob
	Step  Step
	// Cells is true if it can keep variables between a session's calls.
	Cells bool
	// Forks is true if it can fork itself into new boxes.
	Forks bool
}

// Hint explains a failed run whose stderr matches Pattern.
type Hint struct {
	Pattern string
	Cause   string
}

// Step is one program to start in a box's working folder.
type Step struct {
	Command   []string
	Variables map[string]string
}

// Plan says how to run one source.
type Plan struct {
	Files   []Blob
	Build   *Build
	Run     Step
	Handoff []string
	Errors  []SyntaxError
}

// Build is a compiler's step, with the seed that it reads, if any.
type Build struct {
	Step Step
	Seed *Seed
}

// Seed makes, once for each toolchain, a folder that builds read.
type Seed struct {
	Files []Blob
	Step  Step
}

// Facts are what a parser found in source.
type Facts struct {
	SyntaxErrors []SyntaxError
	Imports      []string
	Findings     []Finding
	// Uninspected are the sources whose imports and findings may be incomplete although they may be valid.
	Uninspected []Uninspected
	// SyntaxConfirmed is set when the toolchain itself rejects the main source, so none of it can run.
	SyntaxConfirmed bool
	// ImportSites has each source's first import of each module, if the plugin reports lines.
	ImportSites []ImportSite
	// Packages are those that the main source asks to have installed. They have not been validated.
	Packages []string
}

// ImportSite is where a module is imported.
type ImportSite struct {
	Name string `json:"name"`
	Line int    `json:"line"`
	// File is set when the import is in a file sent with the code.
	File string `json:"file,omitempty"`
}

// Finding is one use of a capability.
type Finding struct {
	Capability string `json:"capability"`
	Symbol     string `json:"symbol"`
	Line       int    `json:"line"`
	Column     int    `json:"column"`
	// File is set when the finding is in a file sent with the code.
	File string `json:"file,omitempty"`
}

// SyntaxError is a place where source doesn't parse.
type SyntaxError struct {
	Message string `json:"message"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	// File is set when the error is in a file sent with the code.
	File string `json:"file,omitempty"`
}

func (e SyntaxError) String() string {
	text := fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
	if e.File != "" {
		return e.File + ", " + text
	}
	return text
}

// Installer is how a language installs packages. The plugin protocol documents each field.
type Installer struct {
	Pattern      string
	Example      string
	Files        []Blob
	Step         Step
	Folder       string
	RegistryArgs []string
	DefaultURLs  []string
	// Check is a program that prints why the toolchain can't install packages, or nothing.
	Check string
}
