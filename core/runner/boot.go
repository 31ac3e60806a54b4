package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sandbox/core"
	"sandbox/core/gateway"
	"sandbox/core/guest/wire"
	"sandbox/core/pool"
)

// bootTimeout bounds the start of an interpreter. It is not part of a run's time.
const bootTimeout = time.Minute

// boot makes instances that are ready for a job of the shape: the interpreter, if the language has one, is waiting for
// code. If job is nil, nothing is downloaded or installed.
func (r *Runner) boot(shape core.Shape, job *core.Job) pool.Boot[*instance] {
	return func(ctx context.Context) (s *instance, err error) {
		err = r.firstWorking(ctx, shape.Environment, func(backend core.Backend) error {
			p, err := place(ctx, backend, shape, job)
			if err != nil {
				return err
			}
			spec := core.BoxSpec{Resources: shape.Resources, Mounts: shape.Mounts, Hidden: shape.Hidden}
			if spec.Layers, err = r.packages(ctx, p, shape, job); err != nil {
				return err
			}
			seed, err := r.seed(ctx, p, shape, job)
			if err != nil {
				return err
			}
			spec.Layers = append(spec.Layers, seed...)
			var grants *gateway.Gateway
			if shape.Environment.Grants.Any() {
				grants = gateway.New(shape.Environment.Grants, gateway.Options{})
			}
			s, err = p.open(ctx, spec, grants)
			return err
		})
		if err != nil {
			return nil, err
		}
		s.sourceName = shape.SourceName
		s.link.Put(wire.WorkDir, shape.Modules)
		if worker := shape.Language.Describe().Worker; worker != nil && shape.Build == nil && startsEarly(shape) {
			if err := s.bootInterpreter(ctx, worker, shape.Environment.Preload); err != nil {
				s.Close()
				what := s.executable + " did not start in its box"
				return nil, cmp.Or(core.AsShortage(what, err), core.Errorf(core.ErrUnavailable, "%s (%w): run `sandbox doctor`", what, err))
			}
		}
		return s, nil
	}
}

// startsEarly reports whether the interpreter may start before its job is admitted. Variables such as NODE_OPTIONS can
// hold code, and the folder to start in may come with the job's files.
func startsEarly(shape core.Shape) bool { return len(shape.Variables) == 0 && shape.Workdir == "" }

func (s *instance) queueInterpreter(worker *core.Worker, start wire.Start, preload []string) {
	if len(preload) > 0 {
		start.Variables["SANDBOX_PRELOAD"] = strings.Join(preload, ",")
	}
	s.link.Put("", worker.Files)
	s.link.Start(start)
	s.hasInterpreter = true
}

func (s *instance) bootInterpreter(ctx context.Context, worker *core.Worker, preload []string) error {
	s.queueInterpreter(worker, s.start(worker.Step, nil, true), preload)
	stderr := core.NewCapture(core.KiB)
	result, err := s.supervise(ctx, bootTimeout, stderr, stderr)
	switch {
	case err != nil:
		return err
	case result.answered() && result.stoppedAs == "":
		s.footprint += core.Size(max(result.exit.PeakRSS, 0))
		return nil
	case result.OutOfMemory:
		return fmt.Errorf("it needs more than the memory limit of %s", s.resources.Memory)
	case result.stoppedAs != "":
		return errors.New(cmp.Or(result.Unmetered, "it was not ready in time"))
	}
	return fmt.Errorf("exit code %d: %s", result.exit.Code, core.Printable(strings.TrimSpace(stderr.String())))
}
