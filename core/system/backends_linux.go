package system

import (
	"sandbox/core/cache"
	"sandbox/core/guestproc"
	"sandbox/core/landlock"
	"sandbox/core/native"
)

// newBackends lists the backends in the order that "auto" tries them.
func (s *System) newBackends() []backend {
	preferred := native.New(s.newLauncher())
	if !s.options.KeepWarm {
		preferred.StoreIndexes(cache.Dir(s.path("cache", "folders")))
	}
	return []backend{
		preferred,
		s.docker,
		landlock.New(s.newLauncher()),
	}
}

func (s *System) newLauncher() *guestproc.Launcher {
	launcher := guestproc.NewLauncher(s.guest(), s.toolchains)
	if s.options.SystemdScope {
		launcher.UseSystemdScope()
	}
	return launcher
}
