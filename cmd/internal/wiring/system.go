// Package wiring builds the engine from its implementations. No other package chooses one.
package wiring

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/cluster"
	"sandbox/core/config"
	"sandbox/core/docker"
	"sandbox/core/opa"
	"sandbox/core/pluginhost"
	"sandbox/core/runner"
	"sandbox/core/runs"
	"sandbox/core/store"
	"sandbox/core/toolchain"
	"sandbox/policies"
)

// System is an engine with the parts that it is made of.
type System struct {
	Engine       *core.Engine
	Config       *config.Source
	UserPolicies *opa.Folder
	Store        *store.Store
	Plugins      *pluginhost.Host
	// Workers is nil while code runs on this machine.
	Workers *cluster.Front

	builtIn, policy *opa.Policy
	shunWeak        atomic.Bool
	keepWarm        atomic.Bool
	installed       string
	toolchains      *toolchain.Finder
	runner          *runner.Runner
	docker          *docker.Backend
	backends        []backend
	service         func() *runs.Client
}

// Open starts no process and makes no file. A broken config is not its error but that of each call, so that a server
// can start and say what is wrong.
func Open(overrides config.Overrides) (*System, error) {
	source, err := config.Open(overrides)
	if err != nil {
		return nil, err
	}
	installed, err := installDir()
	if err != nil {
		return nil, err
	}
	s := &System{Config: source, installed: installed, builtIn: opa.New(policies.FS())}
	s.Store = store.New(s.path("sandbox.db"))
	s.UserPolicies = opa.NewFolder(s.path("policies"))
	s.policy = s.builtIn.With(s.UserPolicies)
	lookups := cache.Dir(s.path("cache", "lookups"))
	s.Plugins = pluginhost.New([]string{installed, s.path("plugins")}, lookups, s.pins)
	s.toolchains = &toolchain.Finder{Cache: lookups, Configured: s.configuredExecutable, Private: []string{source.Home()}}
	s.docker = s.newDocker(lookups)
	s.backends, s.runner = s.newBackends(), s.newRunner()
	s.Engine = &core.Engine{Settings: source, Languages: s.Plugins, Policy: s.policy, Audit: s.auditLog(), Approvals: s.Store.Approvals(), Executor: s.runner, Tokens: s.Store.Tokens()}
	s.service = sync.OnceValue(s.newService)
	return s, nil
}

// Warm starts on what the first run will need. It is for commands that admit code.
func (s *System) Warm() { go s.policy.Warm() }

// Close ends every process that the system started.
func (s *System) Close() {
	s.Plugins.Close()
	s.runner.Close()
	_ = s.Store.Close()
	for _, b := range s.backends {
		_ = b.Close()
	}
}

func (s *System) guest() string { return filepath.Join(s.installed, "sandbox-guest") }

func (s *System) path(names ...string) string {
	return filepath.Join(append([]string{s.Config.Home()}, names...)...)
}

func (s *System) configuredExecutable(language string) string {
	c, err := s.Config.Load()
	if err != nil {
		return "" // the engine refuses the call for the same error
	}
	return c.Languages[language].Executable
}

// installDir is where the guest and the plugins are: beside the real executable, wherever a link to it stands.
func installDir() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("can't find sandbox's own folder (%w): install it again", err)
	}
	return filepath.Dir(self), nil
}

// ProbeEngine is for sandbox's own fixed programs, which test the box and so must get past admission in any mode,
// whatever rules the user has added. They are confined and recorded like all code.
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
