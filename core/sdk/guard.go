package sdk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// TooComplex is the reason given for source that is not inspected because it is nested too deeply for the parser.
const TooComplex = "the source is nested too deeply or is too complex to parse; split it into simpler statements"

const parserCrashed = "sandbox's parser crashed on the source"

// GuardOptions configures [Guard].
type GuardOptions struct {
	// SafeBytes is the size of request up to which the parser can do little harm.
	SafeBytes int
	// Plan says that Plan parses too.
	Plan bool
}

// Guard protects a plugin from its own parser. A stack overflow is fatal in Go and a parser can't be interrupted, so a
// large source is parsed in a child process with limits on its stack, CPU time and memory. Source that exceeds a limit,
// or makes the parser panic, is [Uninspected]. Elapsed time is not limited, so the machine's load can't change an
// answer. Call Guard first in main: the child is the same executable, and there Guard handles one call and exits.
//
// Call it first in main: in the copy, it does the one call and exits.
func Guard(impl Plugin, options GuardOptions) Plugin {
	g := guarded{impl, options}
	switch os.Getenv(guardVariable) {
	case "inspect":
		answerAndExit(&InspectRequest{}, g.inspect)
	case "plan":
		answerAndExit(&PlanRequest{}, g.plan)
	}
	return g
}

type guarded struct {
	Plugin
	options GuardOptions
}

func (g guarded) Inspect(ctx context.Context, req *InspectRequest) (*Facts, error) {
	if proto.Size(req) <= g.options.SafeBytes {
		return g.inspect(ctx, req)
	}
	facts := &Facts{}
	reason, err := callChild(ctx, "inspect", req, facts)
	if reason != "" {
		return Uninspected(reason), nil
	}
	return facts, err
}

func (g guarded) Plan(ctx context.Context, req *PlanRequest) (*RunPlan, error) {
	if !g.options.Plan || proto.Size(req) <= g.options.SafeBytes {
		return g.plan(ctx, req)
	}
	plan := &RunPlan{}
	reason, err := callChild(ctx, "plan", req, plan)
	if reason != "" {
		return &RunPlan{Errors: atStart(reason)}, nil
	}
	return plan, err
}

func (g guarded) inspect(ctx context.Context, req *InspectRequest) (facts *Facts, err error) {
	defer func() {
		if recover() != nil {
			facts, err = Uninspected(parserCrashed), nil
		}
	}()
	return g.Plugin.Inspect(ctx, req)
}

func (g guarded) plan(ctx context.Context, req *PlanRequest) (plan *RunPlan, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			plan, err = nil, fmt.Errorf("panic: %v", cause)
		}
	}()
	return g.Plugin.Plan(ctx, req)
}

// callChild makes the call in a child process. If the source caused the child to fail, it returns the reason.
func callChild(ctx context.Context, call string, req, reply proto.Message) (reason string, err error) {
	input, err := proto.Marshal(req)
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, self)
	// With a second processor, the collector would use more CPU time on an idle machine than on a busy one.
	cmd.Env, cmd.Stdin = []string{guardVariable + "=" + call, "GOMAXPROCS=1"}, bytes.NewReader(input)
	output, err := cmd.Output()
	if err == nil {
		return "", proto.Unmarshal(output, reply)
	}
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		switch {
		case exit.ExitCode() == exitFailed:
			return "", fmt.Errorf("%s: %s", call, exit.Stderr)
		case exit.ExitCode() == exitOverLimit:
			return string(exit.Stderr), nil
		case bytes.HasPrefix(exit.Stderr, []byte("runtime: goroutine stack exceeds")):
			return TooComplex, nil
		case bytes.HasPrefix(exit.Stderr, []byte("SIGSEGV")), bytes.HasPrefix(exit.Stderr, []byte("panic: ")):
			return parserCrashed, nil
		}
	} else if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
		return "", fmt.Errorf("%s: %w", call, err)
	}
	// It was killed, or the system refused it a process, a thread or memory. That says nothing about the source.
	return "", status.Errorf(codes.ResourceExhausted, "its parser could not finish: %v", err)
}
