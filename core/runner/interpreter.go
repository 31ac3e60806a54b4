package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbox/core"
)

const (
	// bootTimeout bounds the start of an interpreter in a new box. It is not part of a run's time.
	bootTimeout = time.Minute
	// lateBootTimeout is the least time for a start after a job's files have come, when it could run a caller's code.
	lateBootTimeout = 10 * time.Second
)

// interpreter is the process that runs the code of one plugin's languages, and in a session keeps its variables.
type interpreter struct {
	process
	language *core.Description
	// takesContext is true if it can change its folder and environment variables after it has started.
	takesContext bool
	// stackSignal, if it has one, makes it print where its code is and end.
	stackSignal string
	// defaults are the environment variables that it has where a request sets none.
	defaults map[string]string
	// variables and workdir are those of a request that are in effect.
	variables map[string]string
	workdir   string
}

// startsEarly reports whether the interpreter may start before its job is admitted. Variables such as NODE_OPTIONS can
// hold code, and the folder to start in may come with the job's files.
func startsEarly(shape core.Shape) bool { return len(shape.Variables) == 0 && shape.Workdir == "" }

// spawnInterpreter starts the language's interpreter and waits until it is ready. The box has it only if it answered.
func (s *instance) spawnInterpreter(ctx context.Context, shape core.Shape, timeout time.Duration, stdout, stderr io.Writer) (stepResult, error) {
	language := shape.Language.Describe()
	step := language.Worker.Step
	in := &interpreter{language: language, defaults: s.start(step, nil, true).Variables, variables: maps.Clone(shape.Variables), workdir: shape.Workdir}
	// The interpreter needs its step's variables to start, so it gets the request's values for them afterwards.
	maps.DeleteFunc(in.variables, func(name, value string) bool {
		needed, clash := step.Variables[name]
		return clash && needed != value
	})
	shape.Variables = in.variables
	start := s.startCode(step, nil, true, shape)
	if preload := shape.Environment.Preload; len(preload) > 0 {
		start.Variables["SANDBOX_PRELOAD"] = strings.Join(preload, ",")
	}
	s.link.Put("", language.Worker.Files)
	in.process = s.spawn(start)
	result, err := s.supervise(ctx, in, false, timeout, stdout, stderr)
	if err == nil && result.ready() {
		in.takesContext = slices.Contains(result.exit.Answer, "context")
		for _, field := range result.exit.Answer {
			if signal, ok := strings.CutPrefix(field, "stack="); ok {
				in.stackSignal = signal
			}
		}
		s.interpreters[language.Plugin] = in
	}
	return result, err
}

// bootInterpreter is spawnInterpreter for a start that the request has no part in, so that a failure is the machine's.
func (s *instance) bootInterpreter(ctx context.Context, shape core.Shape, timeout time.Duration) (stepResult, error) {
	stderr := core.NewCapture(core.KiB)
	result, err := s.spawnInterpreter(ctx, shape, timeout, stderr, stderr)
	switch {
	case err != nil:
	case result.ready():
		s.footprint += core.Size(max(result.exit.PeakRSS, 0))
		return result, nil
	case result.OutOfMemory:
		err = fmt.Errorf("it needs more than the memory limit of %s", s.resources.Memory)
	case result.stoppedAs != "":
		err = errors.New(cmp.Or(result.Unmetered, "it was not ready in time"))
	default:
		err = fmt.Errorf("exit code %d: %s", result.exit.Code, core.Printable(strings.TrimSpace(stderr.String())))
	}
	what := s.executable + " did not start in its box"
	return result, cmp.Or(core.AsShortage(what, err), core.Errorf(core.ErrUnavailable, "%s (%w): run `sandbox doctor`", what, err))
}

// suits reports whether the interpreter has the shape's variables and workdir, or can be given them.
func (in *interpreter) suits(shape core.Shape) bool {
	return in.takesContext || (maps.Equal(in.variables, shape.Variables) && in.workdir == shape.Workdir)
}

// enter returns the fields that give the interpreter a call's variables and workdir, and take back those of the last.
func (in *interpreter) enter(shape core.Shape, dir string) []string {
	var changes []string
	for name := range in.variables {
		if _, stays := shape.Variables[name]; stays {
			continue
		}
		if value, has := in.defaults[name]; has {
			name += "=" + value
		}
		changes = append(changes, name)
	}
	for name, value := range shape.Variables {
		changes = append(changes, name+"="+value)
	}
	if shape.Workdir == "" && in.workdir == "" {
		dir = "" // it stays where the code left it
	}
	in.variables, in.workdir = shape.Variables, shape.Workdir
	if !in.takesContext || (dir == "" && len(changes) == 0) {
		return nil
	}
	return append([]string{"context", dir, strconv.Itoa(len(changes))}, changes...)
}
