package runner

import (
	"context"
	"errors"
	"sync"

	"sandbox/core"
)

// Survey implements [core.Executor].
func (r *Runner) Survey(ctx context.Context, languages []core.Language, resources core.Resources, environment core.Environment) (core.BackendStatus, []core.LanguageStatus) {
	var status core.BackendStatus
	// With no backend that works, the first one still says which toolchains are there.
	var asked core.Backend
	err := r.firstWorking(ctx, environment, func(backend core.Backend) error {
		enforcement, err := backend.Probe(ctx, resources)
		if err == nil || asked == nil {
			asked = backend
		}
		if err == nil {
			status.Name, status.Enforcement = backend.Name(), enforcement
			status.Enforcement = append(status.Enforcement,
				core.Enforcement{What: "time", How: "a deadline kept outside the box"},
				core.Enforcement{What: "output", How: "a cap kept outside the box"})
		}
		return err
	})
	status.Problem = problem(err)

	statuses := make([]core.LanguageStatus, len(languages))
	var surveys sync.WaitGroup
	for i, language := range languages {
		d := language.Describe()
		statuses[i] = core.LanguageStatus{Name: d.Name, Aliases: d.Aliases, Extensions: d.Extensions, Problem: status.Problem}
		if asked == nil {
			continue
		}
		surveys.Go(func() {
			toolchain, err := asked.Toolchain(ctx, d, environment)
			if errors.Is(err, core.ErrNotReady) {
				toolchain.Version, err = err.Error(), nil // it can run, after a wait
			}
			statuses[i].Version, statuses[i].Executable, statuses[i].Problem = toolchain.Version, toolchain.Executable, problem(err)
		})
	}
	surveys.Wait()
	return status, statuses
}

func problem(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
