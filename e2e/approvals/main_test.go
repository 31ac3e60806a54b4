// Package approvals tests holding a run for a person, at the terminal and through MCP.
package approvals

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
