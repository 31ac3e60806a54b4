package core

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"sandbox/core/internal/compare"
)

// errNotBuilt stops the other cases once one has found that the code does not compile.
var errNotBuilt = errors.New("the code did not compile")

// caseRun is an admitted task with cases. Each case is a job of its own, which has only that case's input.
type caseRun struct {
	*run
	network *connectionLog
	stop    context.CancelCauseFunc

	// mu guards the run and its result while cases are under way.
	mu sync.Mutex
}

// executeCases fails as a whole if sandbox can't see a case through, so that no failure of its own passes for a verdict.
func (r *run) executeCases(ctx context.Context, network *connectionLog) (Result, error) {
	t, began := r.task, time.Now()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &caseRun{run: r, network: network, stop: stop}
	for _, one := range t.Cases {
		pending := CaseResult{Name: one.Name, Status: StatusCancelled, ExitCode: ExitCancelled}
		if one.ExpectedOutput != nil {
			pending.Passed = new(false)
		}
		r.result.Cases = append(r.result.Cases, pending)
	}
	c.runAll(running)

	result := r.result
	result.DurationMS = time.Since(began).Milliseconds()
	switch err := context.Cause(running); {
	case errors.Is(err, errNotBuilt):
		result.Cases = nil
		return result, nil
	case ctx.Err() != nil:
		return result.cancelled(), nil
	case err != nil:
		return Result{}, t.withSpaceAdvice(err)
	case countFailed(result.Cases) > 0:
		result.Status, result.ExitCode, result.Message = StatusError, 1, result.CasesSummary()
	default:
		result.Status = StatusOK
	}
	result.Message = sentences(result.Message, t.inputs.note(), network.note())
	return result, nil
}

// runAll starts each case once it has a slot, and returns when all that started have ended.
func (c *caseRun) runAll(ctx context.Context) {
	slots, queued := c.call.Ticket.(CaseTicket)
	if !queued {
		slots = make(cpuSlots, runtime.GOMAXPROCS(0))
	}
	var started sync.WaitGroup
	defer started.Wait()
	for i := range c.task.Cases {
		release, err := slots.CaseSlot(ctx)
		if err != nil {
			c.stop(err)
			return
		}
		started.Go(func() {
			// The last slot stays the call's until its result has been handed over.
			if c.runCase(ctx, i); i < len(c.task.Cases)-1 {
				release()
			}
		})
	}
}

func (c *caseRun) runCase(ctx context.Context, index int) {
	t, one, job := c.task, c.task.Cases[index], c.task.job
	job.Args, job.KeepFiles, job.LastValue, job.Witness = slices.Concat(t.Args, one.Args), false, false, c.network.record
	if one.Stdin != "" {
		job.Stdin = strings.NewReader(one.Stdin)
	}
	printed, comparer := capture(&job, t.limits.Output), &compare.Comparer{}
	reset := func() {
		if printed.reset(); one.ExpectedOutput != nil {
			*comparer = *compare.New(*one.ExpectedOutput, t.comparison, t.Tolerance)
		}
	}
	if reset(); one.ExpectedOutput != nil {
		job.Stdout = io.MultiWriter(job.Stdout, comparer)
	}
	restarted := false
	job.Restart = func() { restarted = true; reset() }
	outcome, err := c.engine.Executor.Execute(ctx, job)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.started = c.started || restarted || mayHaveRun(outcome, err)
	var shown Result
	switch printed.addTo(&shown, outcome); {
	case err != nil:
		c.stop(err)
	case ctx.Err() != nil:
	case outcome.neverRan():
		c.result.Status, c.result.ExitCode, c.result.Backend = outcome.Status, outcome.ExitCode, outcome.Backend
		c.result.Stderr, c.result.CompileOutput, c.result.Truncated = shown.Stderr, shown.CompileOutput, shown.Truncated
		c.result.Message = sentences(append([]string{t.explain(outcome, shown.Stderr)}, outcome.Notes...)...)
		c.stop(errNotBuilt)
	default:
		c.addCase(index, outcome, shown, comparer)
	}
}

// addCase takes a case that ran. The caller holds c.mu.
func (c *caseRun) addCase(index int, outcome Outcome, shown Result, comparer *compare.Comparer) {
	t, all := c.task, &c.result
	result := CaseResult{
		Name: t.Cases[index].Name, Status: outcome.Status, ExitCode: outcome.ExitCode, Signal: outcome.signalName(),
		Stdout: shown.Stdout, Stderr: shown.Stderr, Truncated: shown.Truncated,
		Message:    sentences(append([]string{t.explain(outcome, shown.Stderr)}, outcome.Notes...)...),
		DurationMS: outcome.Duration.Milliseconds(), CPUMS: outcome.CPU.Milliseconds(), PeakMemoryBytes: int64(outcome.PeakMemory),
	}
	if t.Cases[index].ExpectedOutput != nil {
		if result.Status == StatusOK {
			result.Difference = comparer.Finish()
		}
		result.Passed = new(result.Status == StatusOK && result.Difference == "")
	}
	all.Cases[index], all.Backend, all.CompileOutput = result, outcome.Backend, cmp.Or(all.CompileOutput, shown.CompileOutput)
	all.Truncated = all.Truncated || result.Truncated
	all.CPUMS, all.PeakMemoryBytes = all.CPUMS+result.CPUMS, max(all.PeakMemoryBytes, result.PeakMemoryBytes)
	if t.CaseEnded != nil {
		t.CaseEnded(index, result)
	}
}

// cpuSlots bounds the cases of a call that no scheduler has seen.
type cpuSlots chan struct{}

func (s cpuSlots) CaseSlot(ctx context.Context) (release func(), err error) {
	select {
	case s <- struct{}{}:
		return func() { <-s }, ctx.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
