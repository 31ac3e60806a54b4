package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sandbox/core"
)

// jobError is a failure that no other backend would fix.
type jobError struct{ error }

func (e jobError) Unwrap() error { return e.error }

// firstWorking tries each backend until one succeeds. An error has every backend's cause and fix.
func (r *Runner) firstWorking(ctx context.Context, environment core.Environment, try func(core.Backend) error) error {
	backends, err := r.options.Backends(environment)
	if err != nil {
		return err
	}
	var causes []string
	for _, backend := range backends {
		err := try(backend)
		if err == nil {
			if _, again := r.working.Swap(backend, true); !again && len(causes) > 0 {
				r.options.FellBack(backend.Name(), causes[0])
			}
			return nil
		}
		// A backend that has worked and now fails is short of some resource. Code that can cause such a shortage
		// must not get a weaker box from it.
		_, worked := r.working.Load(backend)
		_, final := errors.AsType[jobError](err)
		if final || ctx.Err() != nil || errors.Is(err, errNeedsFetch) || errors.Is(err, core.ErrTransient) || isRefusal(err) || (worked && !errors.Is(err, core.ErrUnsuited)) {
			return err
		}
		if !slices.Contains(causes, err.Error()) {
			causes = append(causes, err.Error())
		}
	}
	return core.Errorf(core.ErrUnavailable, "%s", strings.Join(causes, "; "))
}

// isRefusal reports whether the request itself is at fault.
func isRefusal(err error) bool {
	return errors.Is(err, core.ErrBadRequest) && !errors.Is(err, core.ErrUnsuited)
}

// placement is a backend with the toolchain that it would use.
type placement struct {
	backend   core.Backend
	toolchain core.Toolchain
}

// place finds a backend's toolchain. It downloads one only for an admitted job.
func place(ctx context.Context, backend core.Backend, shape core.Shape, job *core.Job) (placement, error) {
	find := backend.Toolchain
	fetcher, canFetch := backend.(core.Fetcher)
	if canFetch && job != nil {
		find = fetcher.Fetch
	}
	toolchain, err := find(ctx, shape.Language.Describe(), shape.Environment)
	switch {
	case errors.Is(err, core.ErrNotReady):
		err = errNeedsFetch
	case errors.Is(err, core.ErrTransient):
	case err != nil && !canFetch:
		err = core.Errorf(core.ErrUnsuited, "%w", err)
	}
	return placement{backend, toolchain}, err
}
