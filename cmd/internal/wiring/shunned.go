package wiring

import (
	"context"

	"sandbox/core"
)

// shunned takes the place of a backend that "auto" may not use, so that the error says how to get it.
type shunned struct{ name string }

func (s shunned) Name() string { return s.name }

func (s shunned) refusal() error {
	return core.Errorf(core.ErrUnavailable, "a server uses the weaker %s backend only when it is named: give --backend %[1]s to accept it", s.name)
}

func (s shunned) Probe(context.Context, core.Resources) ([]core.Enforcement, error) {
	return nil, s.refusal()
}

func (s shunned) Toolchain(context.Context, *core.Description, core.Environment) (core.Toolchain, error) {
	return core.Toolchain{}, s.refusal()
}

func (s shunned) Start(context.Context, core.BoxSpec) (core.Box, error) { return nil, s.refusal() }
