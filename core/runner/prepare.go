package runner

import (
	"context"
	"time"

	"sandbox/core"
)

// backgroundNice is the niceness of work that no call waits for.
const backgroundNice = 15

// Prepare makes the seed that a language's hello program needs. It does nothing for a language that has no toolchain
// here, or whose image would have to be pulled.
func (r *Runner) Prepare(ctx context.Context, language core.Language, environment core.Environment) error {
	return r.prepare(ctx, language, environment, false)
}

// PrepareWhenIdle is like [Runner.Prepare], but starts once no job has arrived for a while, works at low priority and
// says nothing. It happens once, and a failure is left for the language's first call to report.
func (r *Runner) PrepareWhenIdle(idle time.Duration, what func(context.Context) ([]core.Language, core.Environment)) {
	r.background.Go(func() {
		for wait := idle; wait > 0; wait = time.Until(r.arrivals.last().Add(idle)) {
			select {
			case <-time.After(wait):
			case <-r.closed:
				return
			}
		}
		languages, environment := what(r.parents.lifetime)
		for _, language := range languages {
			_ = r.prepare(r.parents.lifetime, language, environment, true)
		}
	})
}

func (r *Runner) prepare(ctx context.Context, language core.Language, environment core.Environment, inBackground bool) error {
	d := language.Describe()
	shape := core.Shape{Language: language, Environment: environment}
	var found bool
	err := r.firstWorking(ctx, environment, func(backend core.Backend) error {
		p, err := place(ctx, backend, shape, nil)
		if err != nil {
			return err
		}
		// A seed that is there already needs no box, and this backend must not count as working unless it can make one.
		if _, err := backend.Probe(ctx, toolResources); err != nil {
			return err
		}
		found = true
		job := core.Job{Shape: shape, Code: []byte(d.Hello)}
		job.SourceName = "main" + d.Extensions[0]
		plan, err := newPlan(ctx, job, 0)
		if err != nil || plan.Build == nil || plan.Build.Seed == nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		layer := seedLayer(p, plan.Build.Seed)
		if inBackground {
			r.preparing.Store(layer.Key, cancel)
			defer r.preparing.Delete(layer.Key)
		}
		_, err = r.layer(ctx, layer, &job, r.fillSeed(ctx, p, d.Name, plan.Build.Seed, inBackground))
		if err != nil && ctx.Err() != nil {
			return jobError{err}
		}
		return err
	})
	if !found {
		return nil
	}
	return err
}
