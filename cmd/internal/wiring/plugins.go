package wiring

import (
	"context"
	"time"
)

// watchInterval bounds how late clients hear of a plugin. Calls don't depend on it: each looks for itself.
const watchInterval = 3 * time.Second

// WatchPlugins calls changed, in the background and until ctx ends, after a plugin is added, replaced or removed.
func (s *System) WatchPlugins(ctx context.Context, changed func(context.Context)) {
	go s.Plugins.Watch(ctx, watchInterval, func() { changed(ctx) })
}

func (s *System) pins() (map[string]string, error) {
	c, err := s.Config.Load()
	if err != nil {
		return nil, err
	}
	pins := map[string]string{}
	for name, plugin := range c.Plugins {
		pins[name] = plugin.SHA256
	}
	return pins, nil
}
