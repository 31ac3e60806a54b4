package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// peakMegabytes is the largest resident size that the program, or any process that it waited for, ever had.
// Linux starts a child's count at its parent's peak, which the large rows raise, so a fresh copy of bench is the parent.
func (c command) peakMegabytes() (float64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	parent := exec.Command(self, command{"-peak", "--"}.with(c...)...)
	parent.Stderr = os.Stderr
	kibibytes, err := parent.Output()
	if err != nil {
		return 0, err
	}
	peak, err := strconv.ParseFloat(string(kibibytes), 64)
	return peak * 1024 / 1e6, err
}

func (c command) printPeakKibibytes(out io.Writer) error {
	state, err := c.run()
	if err == nil {
		_, err = fmt.Fprint(out, state.SysUsage().(*syscall.Rusage).Maxrss)
	}
	return err
}
