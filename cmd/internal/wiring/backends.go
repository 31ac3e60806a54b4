package wiring

import (
	"io"

	"sandbox/core"
)

type backend interface {
	core.Backend
	io.Closer
}

// BackendNames lists what --backend takes.
func BackendNames() string { return "auto or native" }

// allowedBackends gives the chosen backend, or for "auto" all of them in order of preference.
func (s *System) allowedBackends() ([]core.Backend, error) {
	c, err := s.Config.Load()
	if err != nil {
		return nil, err
	}
	var allowed []core.Backend
	for _, b := range s.backends {
		if c.Backend == "auto" || c.Backend == b.Name() {
			allowed = append(allowed, b)
		}
	}
	if len(allowed) == 0 {
		return nil, core.Errorf(core.ErrUnavailable, "there is no backend %q on this system: use %s", c.Backend, BackendNames())
	}
	return allowed, nil
}
