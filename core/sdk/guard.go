package sdk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"time"

	"google.golang.org/protobuf/proto"
)

const (
	guardVariable     = "SANDBOX_PLUGIN_GUARDED_CALL"
	guardedStackBytes = 64 << 20
	// The Go runtime's exit code for a stack overflow.
	exitOverflow  = 2
	exitOutOfTime = 3
)

// guardedTime is less than the host waits for an answer. Tests shorten it.
var guardedTime = 15 * time.Second

// TooComplex is the message of the syntax error for source that is beyond a parser's means.
const TooComplex = "the source is nested too deeply or is too complex to parse; split it into simpler statements"

// GuardOptions says what [Guard] guards.
type GuardOptions struct {
	// SafeBytes is the size of request up to which the parser can do little harm.
	SafeBytes int
	// Plan says that Plan parses too.
	Plan bool
}

// Guard shields a plugin from its parser. A stack overflow is fatal in Go and a parser can't be interrupted, so a
// large source is handled by a copy of the executable, whose overflow is the syntax error [TooComplex]. A copy that
// takes too long gives a syntax error that says so.
//
// Call it first in main: in the copy, it does the one call and exits.
func Guard(impl Plugin, options GuardOptions) Plugin {
	switch os.Getenv(guardVariable) {
	case "inspect":
		answerAndExit(&InspectRequest{}, impl.Inspect)
	case "plan":
		answerAndExit(&PlanRequest{}, impl.Plan)
	}
	return guarded{impl, options}
}

type guarded struct {
	Plugin
	options GuardOptions
}

func (g guarded) Inspect(ctx context.Context, req *InspectRequest) (*Facts, error) {
	if proto.Size(req) <= g.options.SafeBytes {
		return g.Plugin.Inspect(ctx, req)
	}
	facts := &Facts{}
	return facts, callCopy(ctx, "inspect", req, facts, &facts.SyntaxErrors)
}

func (g guarded) Plan(ctx context.Context, req *PlanRequest) (*RunPlan, error) {
	if !g.options.Plan || proto.Size(req) <= g.options.SafeBytes {
		return g.Plugin.Plan(ctx, req)
	}
	plan := &RunPlan{}
	return plan, callCopy(ctx, "plan", req, plan, &plan.Errors)
}

func callCopy(ctx context.Context, call string, req, reply proto.Message, problems *[]*SyntaxError) error {
	input, err := proto.Marshal(req)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stdin = []string{guardVariable + "=" + call}, bytes.NewReader(input)
	output, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		var message string
		switch exit.ExitCode() {
		case exitOverflow:
			message = TooComplex
		case exitOutOfTime:
			message = fmt.Sprintf("parsing took more than %s; make the source smaller or less nested, or try again if the machine is busy", guardedTime)
		default:
			return fmt.Errorf("%s: %w: %s", call, err, exit.Stderr)
		}
		*problems = []*SyntaxError{{Message: message, Line: 1, Column: 1}}
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", call, err)
	}
	return proto.Unmarshal(output, reply)
}

func answerAndExit[Request, Reply proto.Message](req Request, call func(context.Context, Request) (Reply, error)) {
	debug.SetMaxStack(guardedStackBytes)
	time.AfterFunc(guardedTime, func() { os.Exit(exitOutOfTime) })
	if err := answer(req, call); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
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
