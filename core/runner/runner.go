// Package runner executes jobs on this machine: it has the language plan a job, and a box's guest carry the plan out.
package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync"

	"sandbox/core"
	"sandbox/core/layers"
	"sandbox/core/pool"
	"sandbox/core/sessionstore"
)

// Options are a runner's parts.
type Options struct {
	// Backends gives the backends that may be used for an environment, best first. There is at least one.
	Backends func(core.Environment) ([]core.Backend, error)
	Layers   layers.Store
	Sessions *sessionstore.Store
	// Registry gives the user's settings for a language's installer.
	Registry func(context.Context, *core.Description) ([]byte, error)
	// Notice tells the user of something slow.
	Notice func(string)
	// FellBack is called the first time that a backend stands in for a better one.
	FellBack func(backend, cause string)
}

// Runner implements [core.Executor].
type Runner struct {
	options Options
	// proven is the set of backends that have made a box.
	proven sync.Map
	// unheard has the error of each layer whose install failed after its caller had stopped waiting.
	unheard sync.Map
	boxes   *pool.Pool[*station]
}

var _ core.Executor = (*Runner)(nil)

// New makes a runner. Close it before its backends.
func New(options Options) *Runner { return &Runner{options: options, boxes: pool.New[*station]()} }

// Close returns once no box is left. No job may be running.
func (r *Runner) Close() { r.boxes.Close() }

// Expect implements [core.Executor].
func (r *Runner) Expect(shape core.Shape) { r.boxes.Expect(key(shape), r.boot(shape, nil)) }

// Execute implements [core.Executor].
func (r *Runner) Execute(ctx context.Context, job core.Job) (core.Outcome, error) {
	plan, err := job.Language.Plan(ctx, core.Blob{Path: job.SourceName, Data: job.Code}, job.Files, 0)
	if err != nil {
		return core.Outcome{}, err
	}
	if len(plan.Errors) > 0 {
		_, err := io.WriteString(job.Stderr, core.FormatSyntaxErrors(plan.Errors))
		return core.Outcome{Status: core.StatusCompileError, ExitCode: core.ExitCompileError}, err
	}
	s, err := r.take(ctx, job)
	if err != nil {
		return core.Outcome{}, err
	}
	defer r.boxes.Discard(s)
	return s.run(ctx, job, plan)
}

// take gets a job its box. One that is slow to come goes on booting, for the caller's next try.
func (r *Runner) take(ctx context.Context, job core.Job) (*station, error) {
	patient := ctx
	if job.Patience > 0 {
		var cancel context.CancelFunc
		patient, cancel = context.WithTimeout(ctx, job.Patience)
		defer cancel()
	}
	s, err := r.boxes.Take(patient, key(job.Shape), r.boot(job.Shape, &job))
	if ctx.Err() == nil && patient.Err() != nil && errors.Is(err, context.DeadlineExceeded) {
		return nil, core.Errorf(core.ErrNotReady, "the code has not run, because its packages or image are still being fetched: that goes on, so retry the same call in a minute")
	}
	return s, err
}

// key is the same for shapes whose boxes are interchangeable. The revision covers what config says of the environment.
func key(shape core.Shape) string {
	language := shape.Language.Describe()
	modules := sha256.New()
	for _, module := range shape.Modules {
		fmt.Fprintf(modules, "%d %s", len(module.Data), module.Data)
	}
	return fmt.Sprintf("%q %q %d %x", []string{language.Name, language.Revision, shape.SourceName, shape.Environment.Name, shape.Revision},
		shape.Packages, shape.Resources, modules.Sum(nil))
}
