// Package cli tests the command line and its installation.
package cli

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
