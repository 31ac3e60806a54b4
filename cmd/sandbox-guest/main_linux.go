// Command sandbox-guest is the first process in every box. Only sandbox starts it.
package main

import (
	"fmt"
	"os"
	"runtime"

	"sandbox/core/guest"
	"sandbox/core/guest/confine"
	"sandbox/core/janitor"
)

// This keeps the thread that starts programs from being the main one; see package confine.
func init() { runtime.LockOSThread() }

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "sandbox-guest is started by sandbox: try `sandbox run`")
		os.Exit(2)
	}
	if os.Args[1] == janitor.Command {
		janitor.Run(os.Args[2:])
		return
	}
	if os.Args[1] == confine.TrampolineCommand {
		fmt.Fprintln(os.Stderr, "sandbox-guest:", confine.RunTrampoline(os.Args[2:]))
		os.Exit(126)
	}
	// Waking a goroutine that is locked to a thread is slow, so the work goes to another.
	done := make(chan error)
	go func() { done <- guest.Run(os.Args[1]) }()
	if err := <-done; err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
