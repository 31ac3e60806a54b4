package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
)

const (
	// These bound the rich outputs of a run.
	maxDisplays  = 200
	maxDisplayed = core.MaxReturned
)

// report is a job's outcome, with what a session must know of its box.
type report struct {
	core.Outcome
	// answered is true if the interpreter is ready for another cell.
	answered bool
	// boxLost is true if the box ended, and overDisk if it was stopped for holding more than its disk limit.
	boxLost, overDisk bool
	// refusal says why the code did not start, in a box that is as good as before.
	refusal error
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
	s.use(job.Shape)
	var displays []core.Blob
	if job.KeepFiles || s.inSession {
		folders = append(folders, link.Folder{Dir: wire.OutputsDir, Files: maxDisplays, Bytes: maxDisplayed, Sink: link.Keep(&displays), Empty: s.inSession})
	}
	if s.gateway != nil {
		defer s.gateway.Open(job.Caller, job.Witness)()
	}
	result, refusal, err := s.execute(ctx, job, plan, folders)
	if err != nil && !result.lost {
		return report{}, err
	}
	r := report{
		Outcome: s.outcome(result), answered: result.answered(), refusal: notStarted(refusal), collectErr: link.ErrLost,
		boxLost: result.exit == nil, overDisk: result.OutOfDisk,
	}
	if result.lost {
		r.fail(fmt.Sprintf("The run was cut short: %v. The output is what the program had printed until then.", err))
	}
	if result.exit != nil {
		var notes []string
		notes, r.collectErr = s.link.Collect()
		r.Notes, r.Displays = append(r.Notes, notes...), displays
	}
	s.collectViews(ctx, job, &r)
	return r, nil
}

// execute starts the job's code and waits for its end. If the result has an exit, the folders follow it.
func (s *instance) execute(ctx context.Context, job core.Job, plan core.Plan, folders []link.Folder) (result stepResult, refusal, err error) {
	if s.inSession {
		s.link.Reserve(0)
	}
	if err := s.putSealed(); err != nil {
		return result, nil, notStarted(err)
	}
	s.link.Put(wire.BuildDir, s.built)
	s.link.Put("", plan.Files)
	// These deletions go with the next call, so that the files of one call neither fill the disk nor serve another.
	defer func() {
		for _, file := range s.built {
			s.link.Remove(wire.BuildDir, file.Path)
		}
		for _, file := range plan.Files {
			if !strings.HasPrefix(file.Path, wire.WorkDir+"/") {
				s.link.Remove(path.Dir(file.Path), path.Base(file.Path))
			}
		}
		s.built = nil
	}()
	failed, refusal, err := s.prepare(ctx, &job)
	switch {
	case err != nil || (failed != nil && failed.exit == nil):
		return *cmp.Or(failed, &stepResult{}), nil, err
	case failed != nil || refusal != nil:
		s.link.Then(folders...)
		_, err := s.check("")
		return *cmp.Or(failed, &stepResult{exit: &wire.Exit{}}), refusal, err
	}
	if s.inSession {
		s.link.Reserve(int64(sessionReserve))
	}
	s.link.Then(folders...)
	language := job.Language.Describe()
	isCell := s.inSession && hasCells(language)
	s.startClock(job)
	p, err := s.dispatch(job, plan, isCell)
	if err != nil {
		return result, nil, notStarted(err)
	}
	if job.Attach != nil {
		p = attached{p, job.Attach}
	}
	if result, err = s.supervise(ctx, p, isCell, job.Timeout, job.Stdout, job.Stderr); !result.answered() {
		delete(s.interpreters, language.Plugin)
	}
	return result, nil, err
}

// prepare checks the job's workdir, and starts its interpreter if the box has none for it. A start with the request's
// variables may run the caller's code, so it counts toward the job's time, and if it fails that is the job's result.
func (s *instance) prepare(ctx context.Context, job *core.Job) (failed *stepResult, refusal, err error) {
	if job.Workdir != "" {
		if problem, err := s.check(s.workdir(job.Shape)); err != nil {
			return nil, nil, notStarted(err)
		} else if problem != "" {
			return nil, core.Errorf(core.ErrBadRequest, "the workdir %q is not a folder in the box (%s): name one in a mount or in the working folder, or leave workdir out", job.Workdir, problem), nil
		}
	}
	language := job.Language.Describe()
	switch {
	case language.Worker == nil || s.interpreters[language.Plugin] != nil:
		return nil, nil, nil
	case len(job.Variables) == 0:
		result, err := s.bootInterpreter(ctx, job.Shape, max(job.Timeout, lateBootTimeout))
		if result.exit == nil {
			return nil, nil, notStarted(err)
		}
		return nil, err, nil
	}
	s.startClock(*job)
	result, err := s.spawnInterpreter(ctx, job.Shape, job.Timeout, job.Stdout, job.Stderr)
	if err != nil || !result.ready() {
		return &result, nil, err
	}
	deduct(job, result)
	if in := s.interpreters[language.Plugin]; !in.suits(job.Shape) {
		needed := strings.Join(slices.Sorted(maps.Keys(language.Worker.Step.Variables)), ", ")
		return nil, core.Errorf(core.ErrBadRequest, "the %s plugin sets %s itself: leave that out of env", language.Name, needed), nil
	}
	return nil, nil, nil
}

// dispatch queues the program's start and its input. An interpreter must have its input before it is told to run.
func (s *instance) dispatch(job core.Job, plan core.Plan, isCell bool) (process, error) {
	language := job.Language.Describe()
	if language.Worker == nil {
		start := s.startCode(plan.Run, job.Args, false, job.Shape)
		start.Terminal = (*wire.WindowSize)(job.Terminal)
		p := s.spawn(start)
		return p, p.Feed(job.Stdin)
	}
	in, verb := s.interpreters[language.Plugin], "run"
	if isCell {
		verb = "cell"
	}
	err := in.Feed(job.Stdin)
	context := in.enter(job.Shape, s.workdir(job.Shape))
	in.Send(slices.Concat(context, []string{verb}, s.expand(s.locateSource(plan.Handoff, job.Shape)...), job.Args), isCell)
	return in, err
}

var exitCodes = map[core.Status]int{
	core.StatusTimeout: core.ExitTimeout, core.StatusCancelled: core.ExitCancelled, core.StatusOutOfMemory: core.ExitOutOfMemory,
}

func (s *instance) outcome(e stepResult) core.Outcome {
	outcome := core.Outcome{Status: e.stoppedAs, Backend: s.backend, Duration: e.duration, Usage: e.Usage}
	if e.exit != nil {
		outcome.ExitCode, outcome.Signal, outcome.CPU = e.exit.Code, e.exit.Signal, e.exit.CPU
		s.addSurvey(&outcome, e.exit.Survey)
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
