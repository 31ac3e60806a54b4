// Package runner executes jobs on this machine: it has the language plan a job, and a box's guest carry the plan out.
package runner

import (
	"context"
	"fmt"
	"io"
	"sync"

	"sandbox/core"
	"sandbox/core/pool"
)

// Runner implements [core.Executor].
type Runner struct {
	backends Backends
	// proven is the set of backends that have made a box.
	proven sync.Map
	boxes  *pool.Pool[*station]
}

var _ core.Executor = (*Runner)(nil)

// New makes a runner. Close it before its backends.
func New(backends Backends) *Runner {
	return &Runner{backends: backends, boxes: pool.New[*station]()}
}

// Close returns once no box is left. No job may be running.
func (r *Runner) Close() { r.boxes.Close() }

// Expect implements [core.Executor].
func (r *Runner) Expect(shape core.Shape) { r.boxes.Expect(key(shape), r.boot(shape)) }

// Execute implements [core.Executor].
func (r *Runner) Execute(ctx context.Context, job core.Job) (core.Outcome, error) {
	plan, err := job.Language.Plan(ctx, core.Blob{Path: job.SourceName, Data: job.Code}, job.Files)
	if err != nil {
		return core.Outcome{}, err
	}
	if len(plan.Errors) > 0 {
		_, err := io.WriteString(job.Stderr, core.FormatSyntaxErrors(plan.Errors))
		return core.Outcome{Status: core.StatusCompileError, ExitCode: core.ExitCompileError}, err
	}
	s, err := r.boxes.Take(ctx, key(job.Shape), r.boot(job.Shape))
	if err != nil {
		return core.Outcome{}, err
	}
	defer r.boxes.Discard(s)
	return s.run(ctx, job, plan)
}

func key(shape core.Shape) string {
	language := shape.Language.Describe()
	return fmt.Sprintf("%s %q %q %v", language.Name, language.Revision, shape.SourceName, shape.Resources)
}
