package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// compiler is a language with a build step.
type compiler struct {
	title, language, extension string
	// source prints 1, and takes a number that makes it a new program.
	source string
	// bare gives the commands with which the toolchain alone builds and runs a file.
	bare func(toolchain command, file string) []command
}

var compilers = []compiler{
	{
		"Go", "go", ".go", "package main\nimport \"fmt\"\nfunc main() { fmt.Println(fmt.Sprint(1, %d)[:1]) }\n",
		func(toolchain command, file string) []command { return []command{toolchain.with("run", file)} },
	},
	{
		"Rust", "rust", ".rs", "fn main() { println!(\"{}\", std::cmp::min(1, 1+%d)); }\n",
		func(toolchain command, file string) []command {
			return []command{toolchain.with("-C", "opt-level=2", "-o", file+".out", file), {file + ".out"}}
		},
	},
}

// compiledRows compare with a new program in every row: a bare toolchain's own cache is warm, but has only its libraries.
func compiledRows(sandbox command, scratch string) (rows []row) {
	for _, c := range compilers {
		toolchain, missing := bareInterpreter(sandbox, c.language)
		// Go's cache outlives the benchmark, so the count starts where no earlier one did.
		turn := time.Now().UnixMilli() % 1e9
		fresh := func() string { turn++; return fmt.Sprintf(c.source, turn) }
		same := func() string { return fmt.Sprintf(c.source, 0) }
		baseline := c.timeBare(toolchain, filepath.Join(scratch, "hello"+c.extension), fresh).thenWait(rest)

		for _, kind := range []struct {
			name  string
			code  func() string
			limit float64
		}{{"New", fresh, 1.3}, {"Repeated", same, 0.3}} {
			mcp := &server{program: sandbox[0], home: scratch, backend: "native"} // one home, so that the seed is made once
			var overMCP, cold probe = func() (float64, error) {
				return mcp.roundTrip(request{Language: c.language, Code: kind.code()})()
			}, func() (float64, error) {
				return sandbox.with("run", "-l", c.language, "-c", kind.code()).milliseconds()
			}
			r := row{unit: "ms", samples: 21, target: timesAtMost(kind.limit), baseline: baseline, done: mcp.stop, lacks: func() string {
				if missing != nil {
					return "a toolchain for " + c.title
				}
				return ""
			}}
			r.name, r.ours = fmt.Sprintf("%s %s hello over MCP, beside the bare toolchain", kind.name, c.title), overMCP.thenWait(100*time.Millisecond)
			rows = append(rows, r)
			r.name, r.ours, r.done = fmt.Sprintf("%s %s hello in a cold run, beside the bare toolchain", kind.name, c.title), cold.thenWait(rest), nil
			rows = append(rows, r)
		}
	}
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
