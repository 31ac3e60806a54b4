package system

import (
	"context"
	"time"
)

// watchInterval is the longest delay before clients hear of a new plugin. Calls see it at once, because each rescans.
const watchInterval = 3 * time.Second

// WatchPlugins calls changed, in the background and until ctx ends, after a plugin is added, replaced or removed.
func (s *System) WatchPlugins(ctx context.Context, changed func(context.Context)) {
	go s.Plugins.Watch(ctx, watchInterval, func() { changed(ctx) })
}

func (s *System) pluginChecksums() (map[string]string, error) {
	c, err := s.Config.Recent()
	if err != nil {
		return nil, err
	}
	checksums := map[string]string{}
	for name, plugin := range c.Plugins {
		checksums[name] = plugin.SHA256
	}
	return checksums, nil
}
