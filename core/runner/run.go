package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

const (
	// These bound the rich outputs of a run.
	maxDisplays  = 200
	maxDisplayed = 16 * core.MiB
)

// report is a job's outcome, with what a session must know of its box.
type report struct {
	core.Outcome
	// answered is true if the interpreter is ready for another cell.
	answered bool
	// collectErr says why the folders did not come back.
	collectErr error
}

// fail notes a failure of sandbox itself. The program's output is kept, and so is its status if it failed too.
func (r *report) fail(note string) {
	r.Notes = append(r.Notes, note)
	if r.Status == core.StatusOK {
		r.Status, r.ExitCode = core.StatusError, core.ExitFailure
	}
}

// run carries out a plan, then collects the given folders and the rich outputs.
func (s *instance) run(ctx context.Context, job core.Job, plan core.Plan, folders []link.Folder) (report, error) {
	s.link.Put("", plan.Files)
	if worker := job.Language.Describe().Worker; worker != nil && !s.hasInterpreter {
		start := s.startCode(worker.Step, nil, true, job)
		for name, value := range worker.Step.Variables {
			if _, clash := job.Variables[name]; clash && value != "" {
				return report{}, notStarted(core.Errorf(core.ErrBadRequest, "%s needs the variable %s for itself: leave it out of env", job.Language.Describe().Name, name))
			}
		}
		s.queueInterpreter(worker, start, job.Environment.Preload)
		result, err := s.supervise(ctx, job.Timeout, job.Stdout, job.Stderr)
		if err = cmp.Or(err, badWorkdir(result, job)); err != nil || !result.answered() {
			return report{Outcome: s.outcome(result)}, err
		}
	}
	var displays []core.Blob
	if job.KeepFiles || s.inSession {
		folders = append(folders, link.Folder{Dir: wire.OutputsDir, Files: maxDisplays, Bytes: maxDisplayed, Sink: link.Keep(&displays), Empty: true})
	}
	s.link.Then(folders...)
	if s.gateway != nil {
		defer s.gateway.Open(job.Caller, job.Witness)()
	}
	if err := s.dispatch(job, plan); err != nil {
		return report{}, notStarted(err)
	}
	result, err := s.supervise(ctx, job.Timeout, job.Stdout, job.Stderr)
	if err = cmp.Or(err, badWorkdir(result, job)); err != nil && !result.lost {
		return report{}, err
	}
	r := report{Outcome: s.outcome(result), answered: result.answered(), collectErr: link.ErrLost}
	if result.lost {
		r.fail(fmt.Sprintf("The run was cut short: %v. The output is what the program had printed until then.", err))
	}
	if result.exit != nil {
		var notes []string
		notes, r.collectErr = s.link.Collect()
		r.Notes, r.Displays = append(r.Notes, notes...), displays
	}
	return r, nil
}

func badWorkdir(result stepResult, job core.Job) error {
	if result.exit == nil || result.exit.BadDir == "" {
		return nil
	}
	return notStarted(core.Errorf(core.ErrBadRequest, "the workdir %q is not a folder in the box (%s): name one that is in a mount or in the working folder, or leave workdir out", job.Workdir, result.exit.BadDir))
}

// dispatch queues the program's start and its input. An interpreter must have its input before it is told to run.
func (s *instance) dispatch(job core.Job, plan core.Plan) error {
	if job.Language.Describe().Worker == nil {
		s.link.Start(s.startCode(plan.Run, job.Args, false, job))
		return s.link.Feed(job.Stdin)
	}
	err := s.link.Feed(job.Stdin)
	if fields := slices.Concat(s.expand(s.locateSource(plan.Handoff, job)...), job.Args); s.inSession {
		s.link.Cell(fields)
	} else {
		s.link.Run(fields)
	}
	return err
}

var exitCodes = map[core.Status]int{
	core.StatusTimeout: core.ExitTimeout, core.StatusCancelled: core.ExitCancelled, core.StatusOutOfMemory: core.ExitOutOfMemory,
}

func (s *instance) outcome(e stepResult) core.Outcome {
	outcome := core.Outcome{Status: e.stoppedAs, Backend: s.backend, Duration: e.duration, Usage: e.Usage}
	if e.exit != nil {
		outcome.ExitCode, outcome.Signal, outcome.CPU = e.exit.Code, e.exit.Signal, e.exit.CPU
		outcome.OutOfDisk = outcome.OutOfDisk || e.exit.DiskFull
		outcome.PeakMemory = max(outcome.PeakMemory, core.Size(e.exit.PeakRSS))
	}
	if e.answered() {
		// Code can send any answer, so one that is not "done" and a code counts as an ordinary failure.
		code, err := strconv.Atoi(e.exit.Answer[len(e.exit.Answer)-1])
		if outcome.ExitCode = code & 0xff; err != nil {
			outcome.ExitCode = 1
		}
	}
	switch {
	case outcome.Status == core.StatusError && e.OutOfMemory:
		outcome.Status = core.StatusOutOfMemory
	case outcome.Status != "":
	case e.exit != nil && outcome.ExitCode == 0:
		outcome.Status = core.StatusOK
	case e.OutOfMemory:
		outcome.Status = core.StatusOutOfMemory
	default:
		outcome.Status = core.StatusError
	}
	if code, fixed := exitCodes[outcome.Status]; fixed {
		outcome.ExitCode = code
	}
	if outcome.Status == core.StatusError && e.Unmetered != "" {
		outcome.ExitCode, outcome.Notes = core.ExitFailure, []string{"The run was stopped, because " + e.Unmetered + "."}
	}
	if outcome.Status == core.StatusError && outcome.ExitCode == 0 {
		outcome.ExitCode = core.ExitFailure
	}
	return outcome
}
