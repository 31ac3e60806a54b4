package core

import "time"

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
	// Shares are the folders, as absolute paths, that a request may copy files from.
	Shares []string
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

// SettingsSource gives the settings in force. The engine asks on every call, from many goroutines.
type SettingsSource interface {
	Settings() (Settings, error)
}
