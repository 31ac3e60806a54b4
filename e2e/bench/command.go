package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// command is a program and its arguments. Its measuring methods are probes.
type command []string

func (c command) with(args ...string) command { return slices.Concat(c, args) }

// run reads stdout through a pipe, as a caller would.
func (c command) run() (*os.ProcessState, error) {
	var stderr strings.Builder
	cmd := exec.Command(c[0], c[1:]...)
	cmd.Stdout, cmd.Stderr = io.Discard, &stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	return cmd.ProcessState, nil
}

func (c command) milliseconds() (float64, error) {
	start := time.Now()
	_, err := c.run()
	return time.Since(start).Seconds() * 1000, err
}
