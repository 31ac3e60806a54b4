package wiring

import (
	"sandbox/core/native"
	"sandbox/core/toolchain"
)

func newBackends(guest string, toolchains *toolchain.Finder) []backend {
	return []backend{native.New(native.Options{Guest: guest, Toolchains: toolchains})}
}
