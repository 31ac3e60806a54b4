package main

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"testing"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "-peak") {
		main()
		return
	}
	m.Run()
}

func TestAPeakIsTheCommandsOwn(t *testing.T) {
	ballast := bytes.Repeat([]byte{1}, 200e6)
	defer runtime.KeepAlive(ballast)
	small, err := command{"true"}.peakMegabytes()
	if err != nil || small > 100 {
		t.Errorf("true peaked at %.0f MB, error %v", small, err)
	}
	large, err := command{"python3", "-c", "b'x' * 150_000_000"}.peakMegabytes()
	if err != nil || large < 150 {
		t.Errorf("a 150 MB string peaked at %.0f MB, error %v", large, err)
	}
}
