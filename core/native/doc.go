// Package native makes boxes from Linux namespaces. It needs no root, daemon or other program.
package native

import "sandbox/core/toolchain"

// Name is the backend's name in flags and results.
const Name = "native"

// Options say where the backend finds its parts.
type Options struct {
	// Guest is the path of sandbox-guest.
	Guest      string
	Toolchains *toolchain.Finder
}
