// Command sandbox-plugin-cc teaches sandbox to inspect, build and run C and C++.
package main

import (
	"context"

	"sandbox/core/sdk"
)

// The languages.
const (
	c   = "c"
	cpp = "cpp"
)

var extensions = map[string][]string{
	c:   {".c", ".h", ".inc"},
	cpp: {".cpp", ".cc", ".cxx", ".c++", ".hpp", ".hh", ".hxx", ".ipp", ".tpp"},
}

// safeOptions name no file and pass nothing to another tool. A macro can be defined only as a number, since any other
// value is code that inspection has not seen.
const safeOptions = `-O(?:[0-3sg]|fast)?|-g[0-3]?|-s|-w|-pipe|-static|-pthread|-lm|-lpthread|-pedantic(?:-errors)?|-march=native` +
	`|-W[a-z][a-z0-9+-]+(?:=[a-z0-9+-]+)?|-D[A-Z_][A-Z0-9_]*(?:=\d+)?|-UNDEBUG` +
	`|-f(?:no-)?(?:wrapv|trapv|exceptions|rtti|asm|permissive|signed-char|unsigned-char|strict-aliasing|fast-math|unroll-loops` +
	`|omit-frame-pointer|stack-protector(?:-all|-strong)?)`

func main() { sdk.Serve(newPlugin()) }

func newPlugin() sdk.Plugin { return sdk.Guard(plugin{}, sdk.GuardOptions{SafeBytes: 16 << 10}) }

type plugin struct{}

func (plugin) Describe(context.Context) (*sdk.Description, error) {
	return &sdk.Description{Version: "1.0.0", Languages: []*sdk.Language{
		describe(&sdk.Language{
			Name:      c,
			Hello:     "#include <stdio.h>\n\nint main(void) { puts(\"hello\"); }\n",
			Toolchain: &sdk.Toolchain{Executables: []string{"gcc", "clang", "cc"}, Variable: "SANDBOX_CC", InstallHint: "install gcc or clang"},
			// Strict C90 is left out: it has no // comments, so inspection would skip code.
			CompilerOptions: &sdk.CompilerOptions{Pattern: `-std=(?:gnu89|gnu90|(?:c|gnu)(?:99|11|17|18|2x|23))`, Example: "-std=c11"},
		}),
		describe(&sdk.Language{
			Name:      cpp,
			Aliases:   []string{"c++", "cxx"},
			Hello:     "#include <cstdio>\n\nint main() { std::puts(\"hello\"); }\n",
			Toolchain: &sdk.Toolchain{Executables: []string{"g++", "clang++", "c++"}, Variable: "SANDBOX_CXX", InstallHint: "install g++ or clang"},
			// C++98 is left out: it has no raw strings, so inspection would skip code.
			CompilerOptions: &sdk.CompilerOptions{Pattern: `-std=(?:c|gnu)\+\+(?:11|14|17|20|2a|23|2b|26|2c)`, Example: "-std=c++17"},
		}),
	}}, nil
}

// describe adds what the two languages have in common.
func describe(l *sdk.Language) *sdk.Language {
	l.Extensions, l.Detects, l.Image = extensions[l.Name], sdk.AllCapabilities(), "gcc:14"
	l.Toolchain.VersionArgs = []string{"--version"}
	// A compiler outside /usr finds its parts beside its own folder. The last is a sysroot, as conda's compilers have.
	l.Toolchain.Paths = []string{".", "../lib", "../lib64", "../libexec", "../include", "../*-linux-gnu"}
	l.CompilerOptions.Pattern += "|" + safeOptions
	l.CompilerOptions.Example += ", -O0, -Wall, -lm or -DONLINE_JUDGE"
	l.Hints = []*sdk.Hint{
		{Cause: sdk.CauseMemory, Pattern: `std::bad_alloc|virtual memory exhausted|: out of memory allocating`},
		{Cause: sdk.CauseProcesses, Pattern: `what\(\): +Resource temporarily unavailable`},
	}
	return l
}
