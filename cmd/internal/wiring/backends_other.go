//go:build !linux

package wiring

import "sandbox/core/toolchain"

func newBackends(string, *toolchain.Finder) []backend { return nil }
