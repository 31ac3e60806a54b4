// Package ordinary tests that a program which needs nothing outside its box behaves as under the bare interpreter.
package ordinary

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
