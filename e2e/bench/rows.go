package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
)

const (
	printOne      = "print(1)"
	printGigabyte = "line = 'x' * 99_999\nfor _ in range(10_000): print(line)"
)

func rows(sandbox command) ([]row, error) {
	bare, err := bareInterpreter(sandbox, "python")
	if err != nil {
		return nil, err
	}
	plain := sandbox.with("run", "--timeout", "5m", "-l", "python")
	asJSON := plain.with("--json")
	return []row{
		{
			name: "Cold run of print(1), compared with bare Python", unit: "ms", samples: 101, target: timesAtMost(2.5),
			ours: plain.with("-c", printOne).milliseconds, baseline: bare.with("-c", printOne).milliseconds,
		},
		{
			name: "Peak memory printing 1 GB, compared with print(1)", unit: "MB", samples: 3, target: growthAtMost(50),
			ours: plain.with("-c", printGigabyte).peakMegabytes, baseline: plain.with("-c", printOne).peakMegabytes,
		},
		{
			name: "Peak memory printing 1 GB with --json", unit: "MB", samples: 3, target: growthAtMost(50),
			ours: asJSON.with("-c", printGigabyte).peakMegabytes, baseline: asJSON.with("-c", printOne).peakMegabytes,
		},
	}, nil
}

// bareInterpreter is the very interpreter that boxes get. A version manager's shim would make the baseline unfairly slow.
func bareInterpreter(sandbox command, name string) (command, error) {
	list := sandbox.with("languages", "--json")
	out, err := exec.Command(list[0], list[1:]...).Output()
	if err != nil {
		return nil, err
	}
	var languages []struct{ Name, Executable string }
	if err := json.Unmarshal(out, &languages); err != nil {
		return nil, err
	}
	for _, language := range languages {
		if language.Name == name && language.Executable != "" {
			return command{language.Executable}, nil
		}
	}
	return nil, fmt.Errorf("sandbox finds no toolchain for %s: see sandbox doctor", name)
}
