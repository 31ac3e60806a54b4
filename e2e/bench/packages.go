package main

// packageRows name a package that the toolchain has, so they need no registry. A layer costs a run the same whatever is
// in it: one look-up and one mount.
func packageRows(sandbox command) []row {
	run := sandbox.with("run", "-l", "python", "-c", printOne)
	return []row{{
		name: "Cold run with a cached package list, compared with none", unit: "ms", samples: 201, target: timesAtMost(1.1),
		ours: run.with("--package", "pip").milliseconds, baseline: run.milliseconds,
	}}
}
