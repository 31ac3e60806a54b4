//go:build !linux

package wiring

func (s *System) newBackends() []backend { return []backend{s.docker} }
