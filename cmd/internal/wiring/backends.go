package wiring

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"time"

	front "sandbox/adapters/cli"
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

// The names of the backends that wiring treats apart.
const (
	auto           = "auto"
	withImages     = "docker"
	weakestBackend = "landlock"
)

// BackendNames lists what --backend takes.
func BackendNames() string { return "auto, native, docker or landlock" }

func (s *System) newRunner() *runner.Runner {
	return runner.New(runner.Options{
		Backends: s.allowedBackends, Layers: layers.Store(s.path("cache", "layers")), Registry: s.registry, Notice: notice,
		Sessions:   &sessionstore.Store{Dir: s.path("sessions"), Limits: s.sessionLimits},
		Builds:     buildcache.Dir(s.path("cache", "builds")),
		PoolBudget: s.poolBudget,
		FellBack: func(name, cause string) {
			if name == weakestBackend {
				notice(fmt.Sprintf("using the weaker %s backend, because %s (--backend %s silences this)", name, cause, name))
			}
		},
	})
}

// notice goes to stderr in every command, as stdout is the program's or the protocol's.
func notice(text string) { front.Say(os.Stderr, text) }

// allowedBackends gives the chosen backend, or for "auto" all of them in order of preference.
func (s *System) allowedBackends(environment core.Environment) ([]core.Backend, error) {
	c, err := s.Config.Load()
	if err != nil {
		return nil, err
	}
	chosen := c.Backend
	if chosen == auto && environment.Image != "" {
		chosen = withImages
	}
	var allowed []core.Backend
	for _, b := range s.backends {
		if chosen == auto && b.Name() == weakestBackend && s.shunWeak.Load() {
			allowed = append(allowed, shunned{b.Name()})
		} else if chosen == auto || chosen == b.Name() {
			allowed = append(allowed, b)
		}
	}
	switch {
	case len(allowed) > 0:
		return allowed, nil
	case slices.Contains([]string{"native", weakestBackend}, chosen):
		return nil, core.Errorf(core.ErrUnavailable, "the %s backend needs Linux: use docker", chosen)
	}
	return nil, core.Errorf(core.ErrUnavailable, "unknown backend %q: use %s", chosen, BackendNames())
}

// ShunWeakBackend leaves landlock out of "auto". It is for commands that run strangers' code side by side.
func (s *System) ShunWeakBackend() { s.shunWeak.Store(true) }

// KeepWarm has each box that is used replaced ahead of the next call, and expired sessions deleted without waiting
// for a call. It is for commands that serve many.
func (s *System) KeepWarm() {
	s.keepWarm.Store(true)
	s.runner.ExpireSessions()
	// The heap is small, so by default it is collected every few calls.
	debug.SetGCPercent(200)
}

func (s *System) poolBudget() core.Size {
	if c, err := s.Config.Load(); err == nil && s.keepWarm.Load() {
		return c.PoolMemory
	}
	return 0
}

func (s *System) sessionLimits() core.SessionLimits {
	c, err := s.Config.Load()
	if err != nil {
		// The user's expiry is unknown now, so nothing may be deleted for its age.
		limits := core.DefaultSessionLimits()
		limits.Expiry = 100 * 365 * 24 * time.Hour
		return limits
	}
	return c.Sessions
}

func (s *System) registry(ctx context.Context, language *core.Description) ([]byte, error) {
	c, err := s.Config.Load()
	if err != nil {
		return nil, err
	}
	return s.toolchains.Registry(ctx, language, slices.Concat(c.Languages[language.Name].Registry, c.Languages[language.Plugin].Registry))
}
