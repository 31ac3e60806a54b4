package system

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/config"
	"sandbox/core/docker"
)

func (s *System) newDocker(lookups cache.Dir) *docker.Backend {
	// The engine refuses calls while the config is invalid, so any call that gets here was admitted under the last valid one.
	var last atomic.Pointer[config.Config]
	last.Store(&config.Config{})
	load := func() *config.Config {
		if c, err := s.Config.Load(); err == nil {
			last.Store(c)
		}
		return last.Load()
	}
	return docker.New(docker.Options{
		Installed: s.options.InstallDir, Home: s.Config.Home(), Lookups: lookups, Notice: s.options.Notify,
		Runtime: func() string { return load().Docker.Runtime },
		Image: func(language *core.Description) string {
			languages := load().Languages
			return cmp.Or(languages[language.Name].Image, languages[language.Plugin].Image)
		},
	})
}

// BuildImage runs a language's hello program in an environment, which builds everything that its boxes need, and returns
// the name of their image. The system's backend must be docker.
func (s *System) BuildImage(ctx context.Context, caller core.Caller, name, environment string) (string, error) {
	engine := s.ProbeEngine()
	engine.Settings = withEnvironments{engine.Settings, s.Config}
	language, err := engine.Languages.Lookup(ctx, strings.ToLower(name))
	if err != nil {
		return "", err
	}
	d := language.Describe()
	result, err := engine.Run(ctx, core.Call{Caller: caller, Request: core.Request{Language: d.Name, Code: d.Hello, Environment: environment}})
	if err != nil {
		return "", err
	}
	if result.Status != core.StatusOK {
		return "", fmt.Errorf("%s does not run in its image: %s %.300s", d.Name, result.Message, strings.TrimSpace(result.Stderr))
	}
	return s.docker.LastImage(), nil
}

// withEnvironments adds the user's environments to a probe's settings.
type withEnvironments struct{ probe, user core.SettingsSource }

func (w withEnvironments) Settings() (core.Settings, error) {
	user, err := w.user.Settings()
	if err != nil {
		return core.Settings{}, err
	}
	settings, err := w.probe.Settings()
	settings.Environments, settings.DefaultEnvironment = user.Environments, user.DefaultEnvironment
	return settings, err
}
