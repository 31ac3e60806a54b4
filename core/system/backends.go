package system

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/buildcache"
	"sandbox/core/layers"
	"sandbox/core/runner"
	"sandbox/core/sessionstore"
)

type backend interface {
	core.Backend
	io.Closer
}

// The names of the backends that get special treatment.
const (
	autoBackend     = "auto"
	dockerBackend   = "docker"
	landlockBackend = "landlock"
)

// BackendNames lists the values of [Options.Backend], for help texts and errors.
const BackendNames = "auto, native, docker or landlock"

func (s *System) newRunner() *runner.Runner {
	return runner.New(runner.Options{
		Backends: s.allowedBackends, Layers: layers.Store(s.path("cache", "layers")), Registry: s.registry, Notice: s.options.Notify,
		Sessions:   &sessionstore.Store{Dir: s.path("sessions"), Limits: s.sessionLimits},
		Awake:      &sessionstore.Store{Dir: s.path("awake"), Limits: s.awakeStoreLimits},
		Builds:     buildcache.Dir(s.path("cache", "builds")),
		PoolBudget: s.poolBudget,
		MayFork:    s.mayFork,
		TimeZone:   s.timeZone,
		FellBack: func(name, cause string) {
			if name == landlockBackend {
				s.options.Notify(fmt.Sprintf("using the weaker %s backend, because %s (--backend %s silences this)", name, cause, name))
			}
		},
	})
}

// allowedBackends returns the chosen backend, or for "auto" all of them in order of preference.
func (s *System) allowedBackends(environment core.Environment) ([]core.Backend, error) {
	c, err := s.Config.Recent()
	if err != nil {
		return nil, err
	}
	chosen := c.Backend
	if chosen == autoBackend && environment.Image != "" {
		chosen = dockerBackend
	}
	var allowed []core.Backend
	for _, b := range s.backends {
		if chosen == autoBackend && b.Name() == landlockBackend && !s.options.LandlockFallback {
			allowed = append(allowed, disabledBackend{b.Name()})
		} else if chosen == autoBackend || chosen == b.Name() {
			allowed = append(allowed, b)
		}
	}
	switch {
	case len(allowed) > 0:
		return allowed, nil
	case slices.Contains([]string{"native", landlockBackend}, chosen):
		return nil, core.Errorf(core.ErrUnavailable, "the %s backend needs Linux: use docker", chosen)
	}
	return nil, core.Errorf(core.ErrUnavailable, "unknown backend %q: use %s", chosen, BackendNames)
}

func (s *System) poolBudget() core.Size {
	if c, err := s.Config.Recent(); err == nil && s.options.KeepWarm {
		return c.PoolMemory
	}
	return 0
}

func (s *System) mayFork() bool {
	c, err := s.Config.Recent()
	return err == nil && c.PoolFork
}

func (s *System) sessionLimits() core.SessionLimits {
	c, err := s.Config.Recent()
	if err != nil {
		// The configured expiry is unknown, so no session may be deleted because of its age.
		limits := core.DefaultSessionLimits()
		limits.Expiry = 100 * 365 * 24 * time.Hour
		return limits
	}
	return c.Sessions
}

// awakeStoreLimits leaves the number of sessions to the engine, which counts the running ones too.
func (s *System) awakeStoreLimits() core.SessionLimits {
	return core.SessionLimits{Max: math.MaxInt, Expiry: s.sessionLimits().Expiry}
}

func (s *System) registry(ctx context.Context, language *core.Description) ([]byte, error) {
	c, err := s.Config.Recent()
	if err != nil {
		return nil, err
	}
	return s.toolchains.Registry(ctx, language, slices.Concat(c.Languages[language.Name].Registry, c.Languages[language.Plugin].Registry))
}
