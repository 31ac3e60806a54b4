//go:build !linux

package system

func (s *System) newBackends() []backend { return []backend{s.docker} }
