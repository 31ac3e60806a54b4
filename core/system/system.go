// Package system builds a ready engine from its implementations, for the sandbox command and for any other Go program.
//
//	sys, err := system.Open(system.Options{})
//	if err != nil { ... }
//	defer sys.Close()
//	result, err := sys.Service().Run(ctx, core.Call{Request: core.Request{Language: "python", Code: "print(6 * 7)"}})
//
// It installs no signal handlers, changes no runtime settings or environment variables, and prints nothing.
package system

import (
	"path/filepath"
	"sync"

	"sandbox/core"
	"sandbox/core/cache"
	"sandbox/core/cluster"
	"sandbox/core/config"
	"sandbox/core/docker"
	"sandbox/core/internal/changes"
	"sandbox/core/internal/project"
	"sandbox/core/opa"
	"sandbox/core/pluginhost"
	"sandbox/core/runner"
	"sandbox/core/runs"
	"sandbox/core/store"
	"sandbox/core/toolchain"
	"sandbox/policies"
)

// System is an engine and the parts that it is made of. Most programs need only [System.Service] and [System.Close].
type System struct {
	// Engine runs each call at once, with no queue.
	Engine       *core.Engine
	Config       *config.Source
	UserPolicies *opa.Folder
	Store        *store.Store
	Plugins      *pluginhost.Host
	// Workers is nil unless [System.UseWorkers] has been called.
	Workers *cluster.Dispatcher

	options         Options
	builtIn, policy *opa.Policy
	toolchains      *toolchain.Finder
	runner          *runner.Runner
	docker          *docker.Backend
	backends        []backend
	service         func() *runs.Client
	// disconnect closes the connection to the workers, if there is one.
	disconnect func()
}

// Open builds a system. It starts no process and creates no file. An invalid config.toml is reported by each call
// rather than by Open, so that a server can start and tell its clients what is wrong.
func Open(options Options) (*System, error) {
	source, err := config.Open(config.Overrides{Home: options.Home, Mode: options.Mode, Backend: options.Backend, SingleUser: options.SingleUser})
	if err != nil {
		return nil, err
	}
	if options.InstallDir, err = findInstallDir(options.InstallDir); err != nil {
		return nil, err
	}
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	s := &System{Config: source, options: options, builtIn: opa.New(policies.FS())}
	s.Store = store.New(s.path("sandbox.db"))
	s.UserPolicies = opa.NewFolder(s.path("policies"))
	s.policy = s.builtIn.With(s.UserPolicies)
	lookups := cache.Dir(s.path("cache", "lookups"))
	s.Plugins = pluginhost.New([]string{options.InstallDir, s.path("plugins")}, lookups, s.pluginChecksums)
	s.Plugins.PinsFile = s.path("config.toml")
	s.toolchains = &toolchain.Finder{Cache: lookups, Configured: s.configuredExecutable, Private: []string{source.Home()}}
	s.docker = s.newDocker(lookups)
	s.backends, s.runner = s.newBackends(), s.newRunner()
	s.Engine = &core.Engine{Settings: source, Languages: s.Plugins, Policy: s.policy, Audit: AuditLog(source), Approvals: s.Store.Approvals(), Executor: s.runner, Tokens: s.Store.Tokens()}
	s.Engine.Changes = changes.New(s.path("changes"))
	s.Engine.Awake = &core.AwakeSessions{}
	s.Engine.Projects = project.Finder{}
	s.service = sync.OnceValue(s.newService)
	if options.KeepWarm {
		s.runner.ExpireSessions()
	}
	return s, nil
}

// Warm compiles the policy in the background, which shortens the first call.
func (s *System) Warm() { go s.policy.Warm() }

// Close stops every process that the system started. Wait for calls to return first. Stored sessions keep their files.
func (s *System) Close() {
	if s.disconnect != nil {
		s.disconnect()
	}
	s.Engine.CloseAwake()
	var closing sync.WaitGroup
	closing.Go(s.Plugins.Close)
	s.runner.Close()
	closing.Wait()
	_ = s.Store.Close()
	for _, b := range s.backends {
		_ = b.Close()
	}
}

func (s *System) guest() string { return filepath.Join(s.options.InstallDir, guestName) }

func (s *System) path(names ...string) string {
	return filepath.Join(append([]string{s.Config.Home()}, names...)...)
}

func (s *System) configuredExecutable(language string) string {
	c, err := s.Config.Load()
	if err != nil {
		return "" // The engine refuses the call with the same error.
	}
	return c.Languages[language].Executable
}
