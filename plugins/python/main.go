// Command sandbox-plugin-python teaches sandbox to inspect and run Python.
package main

import (
	"context"
	"embed"

	"sandbox/core/sdk"
)

var (
	//go:embed box/*.py box/_sandbox/*.py
	boxFiles embed.FS
	//go:embed locate.py
	locateSource string
)

// interpreterDir holds only the interpreter's start-up code, because it is on the module path while Python starts.
const interpreterDir = sdk.SupportDir + "python"

func main() { sdk.Serve(newPlugin()) }

func newPlugin() sdk.Plugin { return sdk.Guard(plugin{}, sdk.GuardOptions{SafeBytes: 16 << 10}) }

type plugin struct{}

func (plugin) Describe(context.Context) (*sdk.Description, error) {
	interpreterFiles, err := sdk.Embedded(boxFiles, "box", interpreterDir+"/")
	if err != nil {
		return nil, err
	}
	return &sdk.Description{Version: "1.0.0", Languages: []*sdk.Language{{
		Name:       "python",
		Aliases:    []string{"py", "python3"},
		Extensions: []string{".py"},
		Detects:    sdk.AllCapabilities(),
		Image:      "python:3.13-slim",
		Hello:      `print("hello")`,
		Installer:  describeInstaller(),
		Toolchain: &sdk.Toolchain{
			Executables: []string{"python3", "python"},
			Variable:    "SANDBOX_PYTHON",
			LocateArgs:  []string{"-I", "-c", locateSource},
			VersionArgs: []string{"--version"},
			Selectors: []string{
				"$PYENV_VERSION", "$PYENV_ROOT", "~/.pyenv/version", "$ASDF_PYTHON_VERSION", "~/.tool-versions",
				"$MISE_PYTHON_VERSION", "~/.config/mise/config.toml",
				"$PYTHONUSERBASE", "$PYTHONNOUSERSITE", "~/.local/lib",
			},
			InstallHint: "install Python 3.9 or later",
		},
		Worker: &sdk.Worker{
			Files: interpreterFiles,
			Cells: true,
			Forks: true,
			Step: &sdk.Step{
				Command: []string{sdk.Executable, "--", sdk.SourceName},
				Variables: map[string]string{
					"PYTHONPATH":              sdk.BoxRoot + "/" + interpreterDir,
					"PYTHONUNBUFFERED":        "1", // What was printed survives a kill.
					"PYTHONDONTWRITEBYTECODE": "1", // A __pycache__ would be returned to the caller.
				},
			},
		},
		Hints: []*sdk.Hint{
			{Cause: sdk.CauseStdin, Pattern: `(?m)^EOFError: EOF when reading a line`},
			{Cause: sdk.CausePackage, Pattern: `(?m)^ModuleNotFoundError: No module named '([^'.]+)'`},
			{Cause: sdk.CausePackage, Pattern: `(?m)^ImportError: (?:Missing optional dependency '|\x60Import )([\w-]+)`},
			{Cause: sdk.CauseMemory, Pattern: `(?m)^(?:[\w.]+\.)?(?:_Array|Arrow)?MemoryError\b`},
			{Cause: sdk.CauseProcesses, Pattern: `(?m)^RuntimeError: can't start new thread|(?:fork|fork_exec|spawn)\(.*\n(?: {4}.*\n)*BlockingIOError: \[Errno 11\]`},
			{Cause: sdk.CauseNetwork, Pattern: `(?m)^\S.*\[Errno -[235]\] `},
			{Cause: sdk.CauseProgram, Pattern: `raise child_exception_type\(.*\n(?: .*\n)?FileNotFoundError: \[Errno 2\] .*: '([^'/]+)'`},
			{Cause: sdk.CauseFile, Pattern: `(?m)^FileNotFoundError: (?:File )?(.+) (?:not found\.|does not exist)$`},
			{Cause: sdk.CauseFile, Pattern: `(?m)^OSError: Cannot save file into a non-existent directory: '(.+)'$`},
		},
	}}}, nil
}
