package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func dockerRows(program, scratch, image string) ([]row, error) {
	home := filepath.Join(scratch, "docker")
	if err := os.Mkdir(home, 0o700); err != nil {
		return nil, err
	}
	config := fmt.Appendf(nil, "backend = 'docker'\n[languages.python]\nimage = %q\n", image)
	baseline, missing := dockerRun(image)
	// sandbox leaves the container's removal to the Docker daemon, which must not slow the baseline.
	ours := probe(command{program, "--home", home, "run", "-l", "python", "-c", printOne}.milliseconds).thenWait(300 * time.Millisecond)
	return []row{row{
		name: "Cold run on docker, compared with docker run --rm", unit: "ms", samples: 21, target: timesAtMost(1.25),
		ours: ours, baseline: baseline.milliseconds,
	}.needing(missing)}, os.WriteFile(filepath.Join(home, "config.toml"), config, 0o600)
}
