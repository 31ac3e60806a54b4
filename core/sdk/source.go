package sdk

import "embed"

// Source is this module's own source, which `sandbox plugin new` writes beside a new plugin. The linker leaves it out of
// programs that don't use it.
//
//go:embed go.mod go.sum *.go pluginpb sdktest
var Source embed.FS
