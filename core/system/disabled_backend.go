package system

import (
	"context"

	"sandbox/core"
)

// disabledBackend replaces a backend that "auto" may not use, so that the error says how to enable it.
type disabledBackend struct{ name string }

func (d disabledBackend) Name() string { return d.name }

func (d disabledBackend) err() error {
	return core.Errorf(core.ErrUnavailable, "a server uses the weaker %s backend only when it is named: give --backend %[1]s to accept it, "+
		"or set backend = %[1]q in config.toml", d.name)
}

func (d disabledBackend) Probe(context.Context, core.Resources) ([]core.Enforcement, error) {
	return nil, d.err()
}

func (d disabledBackend) Toolchain(context.Context, *core.Description, core.Environment) (core.Toolchain, error) {
	return core.Toolchain{}, d.err()
}

func (d disabledBackend) Start(context.Context, core.BoxSpec) (core.Box, error) { return nil, d.err() }
