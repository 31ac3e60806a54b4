package config_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/config"
	"sandbox/core/internal/hostmem"
)

const (
	configFile      = ".sandbox/config.toml"
	stackMemoryFile = ".stackmemory/tool-mode.conf"
)

// newUser gives the test an empty home folder and none of our variables.
func newUser(t testing.TB) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"SANDBOX_HOME", "SANDBOX_MODE", "SANDBOX_BACKEND", "STACKMEMORY_TOOL_MODE"} {
		t.Setenv(name, "")
	}
	return home
}

func save(t testing.TB, home, name, text string) string {
	path := filepath.Join(home, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func open(t testing.TB, o config.Overrides) *config.Source {
	source, err := config.Open(o)
	require.NoError(t, err)
	return source
}

func load(t *testing.T, o config.Overrides) *config.Config {
	loaded, err := open(t, o).Load()
	require.NoError(t, err)
	return loaded
}

func defaultHidden(home string) core.Hidden {
	return core.Hidden{Names: core.DefaultHiddenNames(), Paths: []string{filepath.Join(home, ".sandbox")}}
}

func TestDefaultsNeedNoFileAndMakeNone(t *testing.T) {
	home := newUser(t)
	loaded := load(t, config.Overrides{})
	assert.Equal(t, core.Settings{
		Mode: core.Permissive, ModeSource: "default", Limits: core.DefaultLimits(), MaxTimeout: core.DefaultMaxTimeout,
		ApprovalExpiry: 15 * time.Minute, Environments: loaded.Settings.Environments, Revision: loaded.Settings.Revision,
		Hidden: defaultHidden(home), MaxMemory: 512 * core.MiB, MaxDisk: 256 * core.MiB,
		Project: core.ProjectLimits{Timeout: 24 * time.Hour, MaxTimeout: 24 * time.Hour, CPUs: runtime.NumCPU(), Processes: 4096},
		Awake:   core.AwakeLimits{Max: 200, Memory: core.Size(hostmem.Total()/2) / core.MiB * core.MiB, MaxTimeout: 24 * time.Hour, Expiry: 7 * 24 * time.Hour},
	}, loaded.Settings)
	assert.Equal(t, "auto", loaded.Backend)
	assert.NoDirExists(t, filepath.Join(home, ".sandbox"))
}

func TestHome(t *testing.T) {
	home := newUser(t)
	assert.Equal(t, filepath.Join(home, ".sandbox"), open(t, config.Overrides{}).Home())
	t.Setenv("SANDBOX_HOME", "~/state")
	assert.Equal(t, filepath.Join(home, "state"), open(t, config.Overrides{}).Home())
	t.Chdir(home)
	assert.Equal(t, filepath.Join(home, "flag"), open(t, config.Overrides{Home: "flag"}).Home())

	t.Setenv("HOME", "")
	_, err := config.Open(config.Overrides{})
	require.ErrorContains(t, err, "set SANDBOX_HOME")
	for _, noHome := range []string{"", os.DevNull} {
		t.Setenv("HOME", noHome)
		assert.Equal(t, core.Permissive, load(t, config.Overrides{Home: home}).Settings.Mode)
	}
}

const everyKey = `mode = "Code-Only"
lock_mode = true
backend = "Native"
[limits]
timeout = 1.5
max_timeout = "2M"
memory = "1gib"
disk = 2_097_152
output = "1 KiB"
cpus = 4
processes = 64
[policy]
deny_capabilities = ["Network"]
deny_imports = ["pickle"]
[awake]
max = 3
memory = "1GiB"
max_timeout = "1h"
[audit]
keep_code = true
sync = true
[languages.Python]
executable = "~/venv/bin/python"
[plugins.Perl]
sha256 = "E3B0C44298FC1C149AFBF4C8996FB92427AE41E4649B934CA495991B7852B855"
`

func TestEveryKeyHoweverTheFileWasSaved(t *testing.T) {
	for _, text := range []string{everyKey, "\uFEFF" + strings.ReplaceAll(everyKey, "\n", "\r\n")} {
		home := newUser(t)
		path := save(t, home, configFile, text)
		loaded := load(t, config.Overrides{})
		assert.Equal(t, &config.Config{
			Settings: core.Settings{
				Project: core.ProjectLimits{Timeout: 1500 * time.Millisecond, CPUs: 4, Processes: 64},
				Awake:   core.AwakeLimits{Max: 3, Memory: core.GiB, MaxTimeout: time.Hour, Expiry: 7 * 24 * time.Hour},

				Mode: core.CodeOnly, ModeSource: path + " (locked)", MaxTimeout: 2 * time.Minute, KeepCode: true,
				ApprovalExpiry: 15 * time.Minute, Environments: loaded.Settings.Environments, Revision: loaded.Settings.Revision,
				Hidden: defaultHidden(home), MaxMemory: core.GiB, MaxDisk: 2 * core.MiB,
				Limits: core.Limits{
					Timeout: 1500 * time.Millisecond, Build: core.DefaultLimits().Build, Output: core.KiB,
					Resources: core.Resources{Memory: core.GiB, Disk: 2 * core.MiB, CPUs: 4, Processes: 64},
				},
				Rules: core.Rules{DenyCapabilities: []string{"network"}, DenyImports: []string{"pickle"}},
			},
			Backend:   "native",
			Languages: map[string]config.Language{"python": {Executable: filepath.Join(home, "venv/bin/python")}},
			Plugins:   map[string]config.Plugin{"perl": {SHA256: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}},
			Audit:     config.Audit{Sync: true},
			Sessions:  core.DefaultSessionLimits(), PoolMemory: 512 * core.MiB, PoolFork: true, PrepareAfter: 2 * time.Minute,
		}, loaded)
	}
}

func TestEachModeSourceBeatsTheOneBefore(t *testing.T) {
	home := newUser(t)
	var flags config.Overrides
	expect := func(mode core.Mode, source string) {
		t.Helper()
		settings := load(t, flags).Settings
		assert.Equal(t, mode, settings.Mode)
		assert.Equal(t, source, settings.ModeSource)
	}
	save(t, home, stackMemoryFile, "OTHER=1\n")
	expect(core.Permissive, "default")
	expect(core.CodeOnly, save(t, home, stackMemoryFile, "\uFEFF# mode\r\nexport STACKMEMORY_TOOL_MODE=\"CODE_ONLY\"\r\n"))
	expect(core.Restrictive, save(t, home, configFile, `mode = "restrictive"`))
	t.Setenv("STACKMEMORY_TOOL_MODE", "code_only")
	expect(core.CodeOnly, "STACKMEMORY_TOOL_MODE")
	t.Setenv("SANDBOX_MODE", "restrictive")
	expect(core.Restrictive, "SANDBOX_MODE")
	flags.Mode = "permissive"
	expect(core.Permissive, "--mode")
	expect(core.CodeOnly, save(t, home, configFile, "mode = 'code_only'\nlock_mode = true")+" (locked)")
}

func TestBackendPrecedence(t *testing.T) {
	save(t, newUser(t), configFile, `backend = "native"`)
	t.Setenv("SANDBOX_BACKEND", "Docker")
	assert.Equal(t, "docker", load(t, config.Overrides{}).Backend)
	assert.Equal(t, "landlock", load(t, config.Overrides{Backend: "LANDLOCK"}).Backend)
}

func TestLowMaxTimeoutLowersTheDefault(t *testing.T) {
	save(t, newUser(t), configFile, "limits.max_timeout = 5")
	assert.Equal(t, 5*time.Second, load(t, config.Overrides{}).Settings.Limits.Timeout)
}

func TestMistakesNameFileLineAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"\nmod = 1":                               "line 2: mod: unknown key: remove it, or use one of approval,",
		"\n\n[limit]\ncpus = 1":                   "line 3: limit: unknown key",
		"[limits]\ncpus = 1\nmode = 'code_only'":  "line 3: limits.mode: unknown key",
		"\nlimits = { cpu = 1 }":                  "line 2: limits.cpu: unknown key",
		"[languages.a]\n[languages.b]\npath = ''": "line 3: languages.b.path: unknown key: remove it, or use one of executable",
		"[languages.A]\n[languages.a]":            "line 2: languages.a: another section",
		"languages.a.executable = 'bin/a'":        "write an absolute path",
		"mode = 'strict'":                         `line 1: mode: unknown mode "strict": use permissive`,
		"\nmode = restrictive":                    "line 2: not valid TOML",
		"backend = 'a'\nbackend = 'b'":            "line 2: not valid TOML",
		"mode = 3":                                "write text in quotes",
		"lock_mode = 'true'":                      "write true or false",
		"lock_mode = true":                        "no mode to lock",
		"limits = 3":                              "write a [section]",
		"[[limits]]":                              "a list does not belong here",
		"limits.cpus = 1.5":                       "write a whole number",
		"limits.cpus = 0":                         "write at least 1",
		"limits.memory = 512":                     "512 B is too small: write at least 16 MiB",
		"limits.memory = -1":                      "is not a size",
		"limits.output = '1GiB'":                  "write at most 32 MiB",
		"limits.timeout = nan":                    "is not a length of time",
		"limits.timeout = true":                   "write a length of time",
		"[limits]\ntimeout = '1h'":                "line 2: limits.timeout: 1h0m0s is more than max_timeout",
		"policy.deny_imports = 'os'":              "write a list",
		"policy.deny_capabilities = ['net']":      `unknown capability "net": use one of os,`,
		`"\u001b[2J" = 1`:                         `\x1b[2J: unknown key`,
	} {
		t.Run(text, func(t *testing.T) {
			path := save(t, newUser(t), configFile, text)
			_, err := open(t, config.Overrides{}).Settings()
			require.ErrorContains(t, err, want)
			assert.Contains(t, err.Error(), path+", line ")
			assert.NotContains(t, err.Error(), "\n")
		})
	}
}

func TestBadModeOutsideConfigIsAnError(t *testing.T) {
	home := newUser(t)
	for text, want := range map[string]string{
		"# STACKMEMORY_TOOL_MODE\nSTACKMEMORY_TOOL_MODE=strict\n": `line 2: unknown mode "strict"`,
		"restrictive\n": "NAME=value",
		"restrictive":   "NAME=value",
	} {
		save(t, home, stackMemoryFile, text)
		_, err := open(t, config.Overrides{}).Load()
		require.ErrorContains(t, err, want)
	}
	t.Setenv("SANDBOX_MODE", "strict")
	_, err := open(t, config.Overrides{}).Load()
	require.ErrorContains(t, err, `SANDBOX_MODE: unknown mode "strict"`)
}

func TestUnreadableConfigIsAnError(t *testing.T) {
	require.NoError(t, os.MkdirAll(filepath.Join(newUser(t), configFile), 0o700))
	_, err := open(t, config.Overrides{}).Load()
	require.ErrorContains(t, err, "can't read settings")
}

func TestChangesAreSeenAtOnceByEveryGoroutine(t *testing.T) {
	home := newUser(t)
	source := open(t, config.Overrides{})
	for _, step := range []struct {
		text string
		cpus int // zero for an error
	}{{"limits.cpus = 3", 3}, {"limits.cpus = 4", 4}, {"limits.cpus = x", 0}, {"", 2}} {
		save(t, home, configFile, step.text)
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				settings, err := source.Settings()
				assert.Equal(t, step.cpus == 0, err != nil)
				assert.Equal(t, step.cpus, settings.Limits.CPUs)
			})
		}
		readers.Wait()
	}
}

func BenchmarkSettings(b *testing.B) {
	save(b, newUser(b), configFile, everyKey)
	source := open(b, config.Overrides{})
	for b.Loop() {
		_, err := source.Settings()
		require.NoError(b, err)
	}
}
