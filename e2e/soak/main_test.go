// Package soak mixes good and bad runs while parts are killed, and looks for what is left afterwards.
package soak

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
