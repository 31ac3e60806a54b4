package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// scalingRows give each input at a tenth of its limit and at its limit. Neither time nor memory may grow faster.
func scalingRows(sandbox command, folder string) (rows []row, err error) {
	save := func(name, content string) string {
		path := filepath.Join(folder, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	source := func(name string, text func(tenths int) string) func(int) command {
		return func(tenths int) command { return sandbox.with("check", save(fmt.Sprint(tenths, name), text(tenths))) }
	}
	lines := func(line string) func(int) string {
		return func(tenths int) string { return strings.Repeat(line, tenths*100_000/len(line)) }
	}
	nested := func(opening, closing string) func(int) string {
		return func(tenths int) string {
			return "x=" + strings.Repeat(opening, tenths*10_000) + "1" + strings.Repeat(closing, tenths*10_000) + "\n"
		}
	}
	sending := sandbox.with("run", "--json", "-l", "bash", "-c", "cp -r data copy", "--file")
	for _, input := range []struct {
		name string
		at   func(tenths int) command
	}{
		{"1 MB of Python", source(".py", lines("total = sum(x * 2 for x in range(10))\n"))},
		{"1 MB of TypeScript", source(".ts", lines("console.log([1, 2].map((x: number) => x * 2));\n"))},
		{"1 MB of Bash", source(".sh", lines("for x in a b; do echo \"$x\" | wc -c; done\n"))},
		{"Python nested 100,000 deep", source("n.py", nested("(", ")"))},
		{"JavaScript nested 100,000 deep", source("n.js", nested("[", "]"))},
		{"Bash nested 100,000 deep", source("n.sh", nested("$(echo ", ")"))},
		{"30 MB in and out", func(tenths int) command {
			return sending.with(save(fmt.Sprint("large", tenths, "/data"), strings.Repeat("x", tenths*3_000_000)))
		}},
		{"1,000 files in and out", func(tenths int) command {
			var last string
			for i := range tenths * 100 {
				last = save(fmt.Sprint("many", tenths, "/data/", i), "x")
			}
			return sending.with(filepath.Dir(last))
		}},
	} {
		small, large := input.at(1), input.at(10)
		rows = append(rows,
			row{name: "Time for " + input.name + ", compared with a tenth", unit: "ms", samples: 3, target: timesAtMost(10), ours: large.milliseconds, baseline: small.milliseconds},
			row{name: "Memory for " + input.name + ", compared with a tenth", unit: "MB", samples: 1, target: timesAtMost(10), ours: large.peakMegabytes, baseline: small.peakMegabytes})
	}
	return rows, err
}
