package system

import (
	"sandbox/core/guestproc"
	"sandbox/core/landlock"
	"sandbox/core/native"
)

// newBackends lists the backends in the order that "auto" tries them.
func (s *System) newBackends() []backend {
	return []backend{
		native.New(guestproc.NewLauncher(s.guest(), s.toolchains)),
		s.docker,
		landlock.New(guestproc.NewLauncher(s.guest(), s.toolchains)),
	}
}
