// Package config finds the user's settings in flags, variables and files, and keeps them current.
package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbox/core"
)

// Overrides are the command-line flags. An empty one is not set.
type Overrides struct {
	Home, Mode, Backend string
	// SingleUser lets a request ask for up to half of the machine's memory, where config.toml sets no limit.
	SingleUser bool
}

// Config is the current settings. Its maps and lists are shared between callers and must not be changed.
type Config struct {
	Settings core.Settings
	// Backend is in lower case. Whether it names a backend is for the caller to check.
	Backend string
	// Languages are keyed by name, in lower case.
	Languages map[string]Language
	// Plugins are keyed by name, in lower case.
	Plugins  map[string]Plugin
	Audit    Audit
	Sessions core.SessionLimits
	// PoolMemory limits the total memory of idle boxes. Zero turns the pool off.
	PoolMemory core.Size
	// PoolFork lets the pool fork interpreters in place of starting them.
	PoolFork bool
	// PrepareAfter is how long a server is idle before it prepares slow languages. Zero means never.
	PrepareAfter time.Duration
	Docker       Docker
}

// Docker is the [docker] section.
type Docker struct {
	// Runtime is the Docker daemon's name for a runtime, such as runsc. Empty means the daemon's default.
	Runtime string
}

// Language is a [languages.NAME] section.
type Language struct {
	// Executable is an absolute path, or a name to look for on PATH.
	Executable string
	// Image replaces the plugin's default image.
	Image string
	// Registry replaces the URLs that the toolchain's own settings give.
	Registry []string
}

// Plugin is a [plugins.NAME] section.
type Plugin struct {
	// SHA256 is the checksum that the executable must have, in lower-case hexadecimal.
	SHA256 string
}

// Audit is the part of the [audit] section that controls how the log is written.
type Audit struct {
	// Sync flushes each record to the disk.
	Sync bool
	// MaxSize is the size at which the log rotates, and Keep the number of rotated files kept. Zero means the default.
	MaxSize core.Size
	Keep    int
}

// Source gives the configuration as it is at each call. It is safe for concurrent use.
type Source struct {
	home       string
	backend    string
	singleUser bool
	// modeOverride is the first mode among the flag and the variables.
	modeOverride modeChoice
	file         liveFile[document]
	stackMemory  liveFile[core.Mode]
	latest       latestLoad
}

// Open resolves the home folder and notes the variables. It reads no file and creates nothing.
func Open(o Overrides) (*Source, error) {
	home, err := expandTilde(cmp.Or(o.Home, os.Getenv("SANDBOX_HOME"), "~/.sandbox"))
	if err == nil {
		home, err = filepath.Abs(home)
	}
	if err != nil {
		return nil, fmt.Errorf("can't find sandbox's home folder (%w): set SANDBOX_HOME or --home to an absolute path", err)
	}
	return &Source{
		home:         home,
		singleUser:   o.SingleUser,
		backend:      cmp.Or(normalName(o.Backend), normalName(os.Getenv("SANDBOX_BACKEND"))),
		modeOverride: modeOverride(o.Mode),
		file:         liveFile[document]{path: filepath.Join(home, "config.toml"), parse: parseDocument},
		stackMemory:  liveFile[core.Mode]{path: stackMemoryPath(), parse: parseStackMemory},
	}, nil
}

// Home is the absolute path of the folder that holds all state. It may not exist yet.
func (s *Source) Home() string { return s.home }

// Load gives the configuration. It sees a changed file at once, but may wait a moment for a save to finish.
func (s *Source) Load() (*Config, error) {
	began := time.Now()
	config, err := s.load()
	if s.latest.note(began, config); err != nil {
		return nil, err
	}
	own := *config
	return &own, nil
}

func (s *Source) load() (*Config, error) {
	doc, before, err := s.file.load()
	if err != nil {
		return nil, err
	}
	config := doc.Config
	config.Settings = s.withCeilings(config.Settings)
	config.Settings.Hidden.Paths = []string{s.home}
	if before != doc {
		config.keepSafeguards(&before.Config)
	}
	config.Settings.Awake.Expiry = config.Sessions.Expiry
	config.Backend = cmp.Or(s.backend, config.Backend, "auto")
	config.Settings.Mode, config.Settings.ModeSource, err = s.strictestMode(doc, before)
	if err != nil {
		return nil, err
	}
	return &config, nil
}

// keepSafeguards restores the restrictions and retention settings that a truncated file has lost. It does not restore
// permissions that the file no longer grants.
func (c *Config) keepSafeguards(before *Config) {
	rules, earlier := &c.Settings.Rules, before.Settings.Rules
	rules.DenyCapabilities = slices.Concat(rules.DenyCapabilities, missing(earlier.DenyCapabilities, rules.DenyCapabilities))
	rules.DenyImports = slices.Concat(rules.DenyImports, missing(earlier.DenyImports, rules.DenyImports))
	rules.AlwaysAsk = rules.AlwaysAsk || earlier.AlwaysAsk
	hidden, hiddenBefore := c.Settings.Hidden.Names, before.Settings.Hidden.Names
	c.Settings.Hidden.Names = slices.DeleteFunc(append(append([]string{}, hidden...), missing(hiddenBefore, hidden)...), func(name string) bool {
		return strings.HasPrefix(name, "!") && (!slices.Contains(hidden, name) || !slices.Contains(hiddenBefore, name))
	})
	c.Settings.MaxMemory = min(c.Settings.MaxMemory, cmp.Or(before.Settings.MaxMemory, c.Settings.MaxMemory))
	c.Settings.MaxDisk = min(c.Settings.MaxDisk, cmp.Or(before.Settings.MaxDisk, c.Settings.MaxDisk))
	c.Settings.KeepCode = c.Settings.KeepCode || before.Settings.KeepCode
	c.Plugins, c.Backend, c.Docker = before.Plugins, before.Backend, before.Docker
	c.Audit, c.Sessions.Expiry = before.Audit, max(c.Sessions.Expiry, before.Sessions.Expiry)
}

func missing(wanted, present []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(present, name) })
}

// Settings implements [core.SettingsSource].
func (s *Source) Settings() (core.Settings, error) {
	config, err := s.Load()
	if err != nil {
		return core.Settings{}, err
	}
	return config.Settings, nil
}

func normalName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// expandTilde does what a shell would have done: config files and MCP clients pass "~" on as it is.
func expandTilde(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, path[1:]), nil
}
