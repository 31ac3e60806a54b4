//go:build unix

package main

import (
	"testing"

	"sandbox/core/sdk/sdktest"
)

// sdktest runs a test's code without a box. `sandbox plugin test` tries the built plugin in a real one.
func TestHello(t *testing.T) {
	toolchain := sdktest.Locate(t, plugin{}, "mylang")
	outcome := toolchain.Run(t, sdktest.Program{Code: toolchain.Language.GetHello()})
	if outcome.Stdout != "hello\n" || outcome.ExitCode != 0 {
		t.Errorf("the greeting gave %+v", outcome)
	}
}
