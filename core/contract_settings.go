package core

import (
	"fmt"
	"strings"
	"time"
)

// Settings are the user's choices as the engine needs them.
type Settings struct {
	Mode Mode
	// ModeSource names where the mode came from, such as "SANDBOX_MODE".
	ModeSource     string
	Limits         Limits
	MaxTimeout     time.Duration
	ApprovalExpiry time.Duration
	// KeepCode puts the code itself in the audit log, beside its digest.
	KeepCode bool
	Rules    Rules
	// Environments are keyed by name, in lower case.
	Environments       map[string]Environment
	DefaultEnvironment string
	// Revision differs once the user has changed the settings.
	Revision string
	// Shares are the folders, as absolute paths, that a request may mount or copy files from.
	Shares []string
	// WritableShares are those of the shares to which a caller may apply changes.
	WritableShares []string
	// Hidden is what no box sees of those folders. Its paths may contain links, and nil names mean [DefaultHiddenNames].
	Hidden Hidden
	// MaxMemory and MaxDisk are the most that a request may ask for. See [Settings.Ceilings].
	MaxMemory, MaxDisk Size
	// MaxMemoryIsSet is true if the user wrote MaxMemory. Only then does it bound [Call.Memory] too.
	MaxMemoryIsSet bool
	// Project has the limits for work on a project.
	Project ProjectLimits
	// Awake bounds awake sessions. The zero value means [DefaultAwakeLimits].
	Awake AwakeLimits
	// OutputFolder is where the files that runs make for a local MCP client go, as an absolute path, or empty.
	OutputFolder string
	// CallbackHosts are the hosts, each with an optional port, to which a server may send a submission's result.
	CallbackHosts []string
}

// ProjectLimits replace the general limits where they are not zero. Memory and disk start at [Settings.Ceilings].
type ProjectLimits struct {
	Timeout, MaxTimeout time.Duration
	CPUs, Processes     int
}

// Rules extend the lists that the policy holds as data.
type Rules struct {
	// DenyCapabilities are denied in every mode.
	DenyCapabilities []string `json:"deny_capabilities,omitempty"`
	// DenyImports are modules that code may not import, in every mode.
	DenyImports []string `json:"deny_imports,omitempty"`
	// AlwaysAsk has a person approve all code that would otherwise be allowed.
	AlwaysAsk bool `json:"always_ask,omitempty"`
	// AlwaysAllow are names of tools that pass the hook in every mode.
	AlwaysAllow []string `json:"always_allow,omitempty"`
	// AllowUninspected are languages that run in every mode, whatever their plugins can't detect.
	AllowUninspected []string `json:"allow_uninspected,omitempty"`
}

// SettingsSource gives the current settings. The engine asks on every call, from many goroutines.
type SettingsSource interface {
	Settings() (Settings, error)
}

// Mode says how strict admission is.
type Mode string

// The modes. What each one admits is up to the [Policy].
const (
	Permissive  Mode = "permissive"
	Restrictive Mode = "restrictive"
	CodeOnly    Mode = "code_only"
)

// ParseMode reads a mode as people type it: in any letter case, with a hyphen or an underscore.
func ParseMode(text string) (Mode, error) {
	mode := Mode(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_"))
	switch mode {
	case Permissive, Restrictive, CodeOnly:
		return mode, nil
	}
	return "", fmt.Errorf("unknown mode %q: use permissive, restrictive or code_only", text)
}
