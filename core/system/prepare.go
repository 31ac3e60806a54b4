package system

import (
	"context"
	"errors"
	"slices"

	"sandbox/core"
)

// Prepare does the slow work that a language's first run would wait for, such as compiling Go's library. It pulls no image.
func (s *System) Prepare(ctx context.Context) (err error) {
	languages, environment := s.slowLanguages(ctx)
	for _, language := range languages {
		err = errors.Join(err, s.runner.Prepare(ctx, language, environment))
	}
	return err
}

// PrepareWhenIdle does the same in the background, once no call has come for the time that config.toml sets.
func (s *System) PrepareWhenIdle() {
	if c, err := s.Config.Load(); err == nil && c.PrepareAfter > 0 && s.Workers == nil {
		s.runner.PrepareWhenIdle(c.PrepareAfter, s.slowLanguages)
	}
}

// slowLanguages gives none while the config is invalid, which each call reports.
func (s *System) slowLanguages(ctx context.Context) (languages []core.Language, environment core.Environment) {
	settings, err := s.Config.Settings()
	if err == nil {
		environment, err = settings.Environment("")
	}
	if err != nil {
		return nil, environment
	}
	languages, _ = s.Plugins.List(ctx)
	return slices.DeleteFunc(slices.Clone(languages), func(l core.Language) bool { return !l.Describe().SlowSeed }), environment
}
