package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// dockerRows need the engine and the image that make bench provides.
func dockerRows(program, scratch, image string) ([]row, error) {
	if os.Getenv("DOCKER_HOST") == "" {
		fmt.Fprintln(os.Stderr, "bench: DOCKER_HOST is not set, so the docker backend is not measured")
		return nil, nil
	}
	home := filepath.Join(scratch, "docker")
	if err := os.Mkdir(home, 0o700); err != nil {
		return nil, err
	}
	config := fmt.Appendf(nil, "backend = 'docker'\n[languages.python]\nimage = %q\n", image)
	return []row{{
		name: "Cold run on docker, beside docker run --rm", unit: "ms", samples: 31, target: timesAtMost(1.25),
		ours: command{program, "--home", home, "run", "-l", "python", "-c", printOne}.milliseconds,
		// Setting up a network would slow the baseline alone.
		baseline: command{"docker", "run", "--rm", "--network", "none", image, "python3", "-c", printOne}.milliseconds,
	}}, os.WriteFile(filepath.Join(home, "config.toml"), config, 0o600)
}
