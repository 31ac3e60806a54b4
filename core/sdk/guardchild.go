package sdk

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"google.golang.org/protobuf/proto"
)

const (
	guardVariable     = "SANDBOX_PLUGIN_GUARDED_CALL"
	guardedStackBytes = 64 << 20
	// The child's own exit codes, which come with a message on stderr. The Go runtime's is 2.
	exitFailed    = 1
	exitOverLimit = 3
)

// The limits of a guarded call. Tests lower them.
var (
	guardedCPU         = 10 * time.Second
	guardedBytes int64 = 768 << 20
)

// answerAndExit is all that a guarded plugin's child process does.
func answerAndExit[Request, Reply proto.Message](req Request, call func(context.Context, Request) (Reply, error)) {
	debug.SetMaxStack(guardedStackBytes)
	debug.SetMemoryLimit(guardedBytes * 3 / 4) // Garbage must not count against the source.
	go enforceLimits()
	if err := answer(req, call); err != nil {
		exitWith(exitFailed, err.Error())
	}
	os.Exit(0)
}

func exitWith(code int, message string) {
	fmt.Fprint(os.Stderr, message)
	os.Exit(code)
}

// enforceLimits polls, because no resource limit covers memory on every system.
func enforceLimits() {
	_, inherited, _ := resourceUsage() // On Linux, the peak starts as the parent's.
	for range time.Tick(20 * time.Millisecond) {
		switch cpu, peak, err := resourceUsage(); {
		case err != nil:
			exitWith(exitFailed, "the parser's limits can't be enforced: "+err.Error())
		case cpu > guardedCPU:
			exitWith(exitOverLimit, fmt.Sprintf("parsing it needs more than %s of CPU time", guardedCPU))
		case peak > max(guardedBytes, inherited):
			exitWith(exitOverLimit, fmt.Sprintf("parsing it needs more than %d MiB of memory", guardedBytes>>20))
		}
	}
}

func answer[Request, Reply proto.Message](req Request, call func(context.Context, Request) (Reply, error)) error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(input, req); err != nil {
		return err
	}
	reply, err := call(context.Background(), req)
	if err != nil {
		return err
	}
	output, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(output)
	return err
}
