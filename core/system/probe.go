package system

import "sandbox/core"

// ProbeEngine returns an engine for sandbox's own fixed programs, which test the box. It ignores the mode and the user's
// rules, so it must never be given anyone else's code. Its runs are confined and recorded like all others.
func (s *System) ProbeEngine() *core.Engine {
	engine := *s.Engine
	engine.Settings, engine.Policy = probeSettings{s.Config}, s.builtIn
	return &engine
}

type probeSettings struct{ core.SettingsSource }

func (p probeSettings) Settings() (core.Settings, error) {
	user, err := p.SettingsSource.Settings()
	return core.Settings{Mode: core.Permissive, Limits: user.Limits, MaxTimeout: user.MaxTimeout}, err
}
