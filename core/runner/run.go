package runner

import (
	"context"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

// collectTimeout bounds the return of a run's files.
const collectTimeout = time.Minute

// run carries out a plan.
func (s *station) run(ctx context.Context, job core.Job, plan core.Plan) (core.Outcome, error) {
	s.link.Put(wire.WorkDir, job.Files)
	s.link.Put("", plan.Files)
	if plan.Build != nil {
		if outcome, err := s.build(ctx, job, *plan.Build); err != nil || outcome.Status != core.StatusOK {
			return outcome, err
		}
	}
	if s.gateway != nil {
		defer s.gateway.Open(job.Caller, job.Witness)()
	}
	if job.Language.Describe().Worker != nil {
		s.link.Tell(slices.Concat([]string{"run"}, s.expand(plan.Handoff...), job.Args))
	} else {
		s.link.Start(s.start(plan.Run, job.Args, false))
	}
	if err := s.link.Feed(job.Stdin); err != nil {
		return core.Outcome{}, err
	}
	ending, err := s.superviseToExit(ctx, job.Timeout, job.Stdout, job.Stderr)
	if err != nil {
		return core.Outcome{}, err
	}
	outcome := s.outcome(ending)
	if job.KeepFiles && ending.Exit != nil && outcome.Status != core.StatusCancelled {
		s.collect(&outcome)
	}
	return outcome, nil
}

// build sends all that a compiler prints to stderr, which leaves stdout to the program.
func (s *station) build(ctx context.Context, job core.Job, step core.Step) (core.Outcome, error) {
	ending, err := s.runQuietly(ctx, s.start(step, nil, false), job.Timeout, job.Stderr)
	if err != nil {
		return core.Outcome{}, err
	}
	outcome := s.outcome(ending)
	if outcome.Status == core.StatusError {
		outcome.Status, outcome.ExitCode = core.StatusCompileError, core.ExitCompileError
	}
	return outcome, nil
}

func (s *station) collect(outcome *core.Outcome) {
	s.link.SetDeadline(time.Now().Add(collectTimeout))
	collection, err := s.link.Collect(wire.WorkDir, link.Bounds{Files: core.MaxFiles, Bytes: core.MaxReturned})
	if err != nil {
		collection.Note = "The run's files could not be returned: " + err.Error() + "."
	}
	outcome.Files, outcome.Notes = collection.Files, append(outcome.Notes, collection.Note)
}

var exitCodes = map[core.Status]int{
	core.StatusTimeout: core.ExitTimeout, core.StatusCancelled: core.ExitCancelled, core.StatusOutOfMemory: core.ExitOutOfMemory,
}

func (s *station) outcome(e ending) core.Outcome {
	outcome := core.Outcome{Status: e.stoppedAs, Backend: s.backend, Duration: e.duration, Usage: e.Usage}
	if e.Exit != nil {
		outcome.ExitCode, outcome.Signal, outcome.CPU = e.Exit.Code, e.Exit.Signal, e.Exit.CPU
		outcome.OutOfDisk = outcome.OutOfDisk || e.Exit.DiskFull
		outcome.PeakMemory = max(outcome.PeakMemory, core.Size(e.Exit.PeakRSS))
	}
	switch {
	case outcome.Status == core.StatusError && e.OutOfMemory:
		outcome.Status = core.StatusOutOfMemory
	case outcome.Status != "":
	case e.Exit != nil && e.Exit.Code == 0:
		outcome.Status = core.StatusOK
	case e.OutOfMemory:
		outcome.Status = core.StatusOutOfMemory
	default:
		outcome.Status = core.StatusError
	}
	if code, standsIn := exitCodes[outcome.Status]; standsIn {
		outcome.ExitCode = code
	}
	return outcome
}
