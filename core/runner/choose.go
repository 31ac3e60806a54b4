package runner

import (
	"context"
	"errors"
	"strings"

	"sandbox/core"
)

// Backends gives the backends that may be used now, best first. There is at least one.
type Backends func() ([]core.Backend, error)

// firstWorking tries each backend until one succeeds. An error has every backend's cause and fix.
func (r *Runner) firstWorking(ctx context.Context, try func(core.Backend) error) error {
	backends, err := r.backends()
	if err != nil {
		return err
	}
	var causes []string
	for _, backend := range backends {
		err := try(backend)
		if err == nil {
			r.proven.Store(backend, true)
			return nil
		}
		// A backend that has worked and now fails is short of something. Code that could bring that about must not
		// earn itself a weaker box.
		_, worked := r.proven.Load(backend)
		if ctx.Err() != nil || (worked && !errors.Is(err, errUnsuited)) {
			return err
		}
		if !strings.Contains(strings.Join(causes, ""), err.Error()) {
			causes = append(causes, err.Error())
		}
	}
	return core.Errorf(core.ErrUnavailable, "%s", strings.Join(causes, "; "))
}

// errUnsuited marks a backend that may work, but not for this job.
var errUnsuited = errors.New("unsuited")
