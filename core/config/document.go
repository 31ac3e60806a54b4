package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbox/core"
)

// document is what config.toml says, with defaults for the limits that it leaves out.
type document struct {
	Config
	lockMode bool
	// dir is the file's folder, from which relative paths start.
	dir          string
	environments map[string]environment
}

// schema lists every key of config.toml with the place that its value goes to.
func (d *document) schema() reader {
	settings, limits := &d.Settings, &d.Settings.Limits
	return table(keys{
		"mode":            text(&settings.Mode, core.ParseMode),
		"lock_mode":       boolean(&d.lockMode),
		"backend":         text(&d.Backend, parseName),
		"approval":        text(&settings.Rules.AlwaysAsk, parseApproval),
		"approval_expiry": duration(&settings.ApprovalExpiry),
		"output_folder":   text(&settings.OutputFolder, parseFolder),
		"shares":          list(&settings.Shares, parseFolder),
		"writable_shares": list(&settings.WritableShares, parseFolder),
		"hidden_files":    list(&settings.Hidden.Names, parseHiddenName),
		"callback_hosts":  list(&settings.CallbackHosts, parseCallbackHost),
		"limits": table(keys{
			"timeout":       duration(&limits.Timeout),
			"max_timeout":   duration(&settings.MaxTimeout),
			"memory":        size(&limits.Memory, 16*core.MiB, 1<<20*core.GiB),
			"build_timeout": duration(&limits.Build.Timeout),
			"build_memory":  size(&limits.Build.Memory, 16*core.MiB, 1<<20*core.GiB),
			"disk":          size(&limits.Disk, core.MiB, 1<<20*core.GiB),
			"max_memory":    size(&settings.MaxMemory, 16*core.MiB, 1<<20*core.GiB),
			"max_disk":      size(&settings.MaxDisk, core.MiB, 1<<20*core.GiB),
			"output":        size(&limits.Output, 256, 32*core.MiB),
			"cpus":          integer(&limits.CPUs, 1, 1024),
			"processes":     integer(&limits.Processes, 16, 1<<20),
		}),
		"policy": table(keys{
			"deny_capabilities": list(&settings.Rules.DenyCapabilities, parseCapability),
			"deny_imports":      list(&settings.Rules.DenyImports, parseName),
			"always_allow":      list(&settings.Rules.AlwaysAllow, parseText),
			"allow_uninspected": list(&settings.Rules.AllowUninspected, parseName),
		}),
		"audit": table(keys{
			"keep_code": boolean(&settings.KeepCode),
			"sync":      boolean(&d.Audit.Sync),
			"max_size":  size(&d.Audit.MaxSize, 4*core.KiB, 1<<10*core.GiB),
			"keep":      integer(&d.Audit.Keep, 1, 10_000),
		}),
		"languages": namedTables(&d.Languages, func(language *Language) keys {
			return keys{
				"executable": text(&language.Executable, parseExecutable),
				"image":      text(&language.Image, parseText),
				"registry":   registries(&language.Registry),
			}
		}),
		"plugins": namedTables(&d.Plugins, func(plugin *Plugin) keys {
			return keys{"sha256": text(&plugin.SHA256, parseChecksum)}
		}),
		"sessions": table(keys{
			"max":      integer(&d.Sessions.Max, 1, 10_000),
			"expiry":   duration(&d.Sessions.Expiry),
			"max_live": integer(&d.Sessions.MaxLive, 1, 10_000),
			"idle":     duration(&d.Sessions.Idle),
		}),
		"awake": table(keys{
			"max":         integer(&settings.Awake.Max, 1, 10_000),
			"memory":      size(&settings.Awake.Memory, 32*core.MiB, 1<<20*core.GiB),
			"max_timeout": duration(&settings.Awake.MaxTimeout),
		}),
		"pool": table(keys{
			"memory":        orZero(&d.PoolMemory, size(&d.PoolMemory, core.MiB, 1<<10*core.GiB)),
			"fork":          boolean(&d.PoolFork),
			"prepare_after": orZero(&d.PrepareAfter, duration(&d.PrepareAfter)),
		}),
		"docker":              table(keys{"runtime": text(&d.Docker.Runtime, parseText)}),
		"default_environment": text(&settings.DefaultEnvironment, parseName),
		"environments":        namedTables(&d.environments, d.environmentKeys),
	})
}

func parseDocument(path string, text []byte) (document, error) {
	doc := document{dir: filepath.Dir(path)}
	doc.Settings.Revision = fmt.Sprintf("%.8x", sha256.Sum256(text))
	doc.Sessions, doc.PoolMemory, doc.PoolFork = core.DefaultSessionLimits(), 512*core.MiB, true
	doc.PrepareAfter = 2 * time.Minute
	doc.Settings.Limits, doc.Settings.Awake = core.DefaultLimits(), defaultAwakeLimits()
	// The defaults of these depend on their max_ keys.
	doc.Settings.Limits.Timeout, doc.Settings.Limits.Memory, doc.Settings.Limits.Disk = 0, 0, 0
	// The defaults of these are higher for a project, unless the user has written them.
	doc.Settings.Limits.CPUs, doc.Settings.Limits.Processes = 0, 0
	doc.Settings.Hidden.Names = core.DefaultHiddenNames()
	err := readTOML(path, text, func(value any) error {
		if err := doc.schema()(value); err != nil {
			return err
		}
		return doc.reconcile()
	})
	return doc, err
}

// reconcile resolves the keys that depend on each other.
func (d *document) reconcile() error {
	settings, limits := &d.Settings, &d.Settings.Limits
	if d.lockMode && settings.Mode == "" {
		return wrapKey("lock_mode", errors.New(`there is no mode to lock: add one, such as mode = "restrictive"`))
	}
	settings.Shares = append(settings.Shares, missing(settings.WritableShares, settings.Shares)...)
	settings.ApprovalExpiry = cmp.Or(settings.ApprovalExpiry, core.DefaultApprovalExpiry)
	settings.Project = projectLimits(*settings)
	limits.CPUs, limits.Processes = cmp.Or(limits.CPUs, core.DefaultLimits().CPUs), cmp.Or(limits.Processes, core.DefaultLimits().Processes)
	settings.MaxTimeout = cmp.Or(settings.MaxTimeout, core.DefaultMaxTimeout)
	limits.Timeout = cmp.Or(limits.Timeout, min(core.DefaultLimits().Timeout, settings.MaxTimeout))
	if limits.Timeout > settings.MaxTimeout {
		return wrapKey("limits", wrapKey("timeout",
			fmt.Errorf("%s is more than max_timeout (%s): lower it, or raise max_timeout", limits.Timeout, settings.MaxTimeout)))
	}
	settings.MaxMemoryIsSet = settings.MaxMemory != 0
	return cmp.Or(
		reconcileSize("memory", &limits.Memory, &settings.MaxMemory, core.DefaultLimits().Memory),
		reconcileSize("disk", &limits.Disk, &settings.MaxDisk, core.DefaultLimits().Disk),
		d.resolveEnvironments(),
	)
}

func parseName(text string) (string, error) { return parseText(normalName(text)) }

func parseText(text string) (string, error) {
	name := strings.TrimSpace(text)
	if name == "" {
		return "", errors.New("the name is empty: write one, or remove it")
	}
	return name, nil
}

func parseApproval(text string) (always bool, err error) {
	name := normalName(text)
	if name != "always" && name != "policy" {
		return false, fmt.Errorf(`unknown value %q: write "always", or "policy" to ask only where a policy does`, text)
	}
	return name == "always", nil
}

func parseCapability(text string) (string, error) {
	name := normalName(text)
	if !slices.Contains(core.Capabilities(), name) {
		return "", fmt.Errorf("unknown capability %q: use one of %s", text, strings.Join(core.Capabilities(), ", "))
	}
	return name, nil
}

func parseChecksum(text string) (string, error) {
	digits := normalName(text)
	if sum, err := hex.DecodeString(digits); err != nil || len(sum) != sha256.Size {
		return "", fmt.Errorf("%.80q is not a checksum: write the 64 hexadecimal digits that sha256sum prints", text)
	}
	return digits, nil
}

// parseCallbackHost refuses a wildcard, under which a caller might own a name and point it at a private address.
func parseCallbackHost(text string) (string, error) {
	rule, err := core.ParseHostRule(text)
	if err != nil || strings.Contains(rule, "*") {
		return "", fmt.Errorf(`%q is not a host: write one such as "grader.example.com" or "10.0.0.5:8080", without http://, a path or a wildcard`, text)
	}
	return rule, nil
}

// parseFolder refuses a relative path, which would mean another folder for each client that starts sandbox.
func parseFolder(text string) (string, error) {
	path, err := expandTilde(text)
	if err != nil || !filepath.IsAbs(path) {
		return "", fmt.Errorf("%q does not name a folder: write an absolute path, or one that starts with ~/", text)
	}
	return filepath.Clean(path), nil
}

// parseHiddenName refuses a pattern that could match nothing, which would leave a secret in view.
func parseHiddenName(text string) (string, error) {
	name := strings.TrimSuffix(strings.TrimSpace(text), "/")
	pattern := strings.TrimPrefix(name, "!")
	if _, err := path.Match(pattern, ""); err != nil || core.CheckPath(pattern) != nil || strings.HasPrefix(pattern, "~/") || strings.Contains(name, "**") {
		return "", fmt.Errorf(`%q is not a pattern for a name: write one such as ".ssh", "*.pem" or ".config/gh", which is hidden in every folder`, text)
	}
	return name, nil
}

// parseExecutable refuses a relative path, which would let the current folder choose a program to start on the host.
func parseExecutable(text string) (string, error) {
	path, err := expandTilde(text)
	if err != nil {
		return "", fmt.Errorf("can't expand ~ (%w): write the absolute path", err)
	}
	if !filepath.IsAbs(path) && filepath.Base(path) != path {
		return "", fmt.Errorf("%q does not name a program: write an absolute path, one that starts with ~/, or a name on PATH", text)
	}
	return path, nil
}
