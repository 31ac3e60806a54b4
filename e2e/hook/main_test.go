// Package hook tests sandbox hook as Claude Code calls it.
package hook

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
