package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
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

// peakMegabytes is the largest resident size that the program, or any process that it waited for, ever had.
func (c command) peakMegabytes() (float64, error) {
	state, err := c.run()
	if err != nil {
		return 0, err
	}
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6, nil
}
