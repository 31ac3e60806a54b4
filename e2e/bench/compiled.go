package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// compiler is a language with a build step.
type compiler struct {
	title, language, extension string
	// source prints 1, and takes a number that makes it a new program.
	source string
	// newLimit is the most that a new program may take, as a multiple of the bare toolchain's time.
	newLimit float64
	// bare gives the commands with which the toolchain alone builds and runs a file.
	bare func(toolchain command, file string) []command
}

var compilers = []compiler{
	{
		"Go", "go", ".go", "package main\nimport \"fmt\"\nfunc main() { fmt.Println(fmt.Sprint(1, %d)[:1]) }\n", 1.3,
		func(toolchain command, file string) []command { return []command{toolchain.with("run", file)} },
	},
	{
		"Rust", "rust", ".rs", "fn main() { println!(\"{}\", std::cmp::min(1, 1+%d)); }\n", 1.3,
		func(toolchain command, file string) []command {
			return []command{toolchain.with("-C", "opt-level=2", "-o", file+".out", file), {file + ".out"}}
		},
	},
	{
		"C++ <bits/stdc++.h>", "cpp", ".cpp", "#include <bits/stdc++.h>\nint main() { std::cout << std::min(1, 1 + %d) << '\\n'; }\n", 1,
		func(toolchain command, file string) []command {
			return []command{toolchain.with("-O2", "-o", file+".out", file), {file + ".out"}}
		},
	},
}

func compiledRows(sandbox command, home string) (rows []row) {
	for _, c := range compilers {
		rows = append(rows, c.rows(sandbox, home)...)
	}
	return rows
}

// rows all have a new program as their baseline: the toolchain's own cache is warm, but has only its libraries.
func (c compiler) rows(sandbox command, home string) (rows []row) {
	toolchain, toolchainErr := bareInterpreter(sandbox, c.language)
	missing := func() string {
		if toolchainErr != nil {
			return "a toolchain for " + c.title
		}
		return ""
	}
	// Go's cache outlives the benchmark, so the count starts where no earlier one did.
	turn := time.Now().UnixMilli() % 1e9
	fresh := func() string { turn++; return fmt.Sprintf(c.source, turn) }
	same := func() string { return fmt.Sprintf(c.source, 0) }
	baseline := c.timeBare(toolchain, filepath.Join(home, "hello"+c.extension), fresh).thenWait(idlePause)

	run := sandbox.with("run", "-l", c.language, "-c")
	// A server would not wait for the seed on a slow machine.
	seed := sync.OnceValues(run.with(same()).run)
	compare := func(kind string, code func() string, limit float64) {
		mcp := &server{program: sandbox[0], home: home, backend: "native"}
		var overMCP probe = func() (float64, error) {
			if _, err := seed(); err != nil {
				return 0, err
			}
			return mcp.roundTrip(request{Language: c.language, Code: code()})()
		}
		var cold probe = func() (float64, error) { return run.with(code()).milliseconds() }
		add := func(way string, t target, ours probe, done func()) {
			rows = append(rows, row{
				name: fmt.Sprintf("%s %s hello %s, compared with the bare toolchain", kind, c.title, way), unit: "ms", samples: 21,
				target: t, ours: ours.thenWait(100 * time.Millisecond), baseline: baseline, missing: missing, done: done,
			})
		}
		add("over MCP", timesAtMost(limit), overMCP, mcp.stop)
		// Starting sandbox itself takes a large part of the time that a toolchain needs for hello.
		add("in a cold run", noTarget(), cold, nil)
	}
	compare("New", fresh, c.newLimit)
	compare("Repeated", same, 0.3)
	return rows
}

func (c compiler) timeBare(toolchain command, file string, code func() string) probe {
	return func() (total float64, err error) {
		steps := c.bare(toolchain, file)
		err = os.WriteFile(file, []byte(code()), 0o600)
		for i := 0; i < len(steps) && err == nil; i++ {
			var took float64
			took, err = steps[i].milliseconds()
			total += took
		}
		return total, err
	}
}
