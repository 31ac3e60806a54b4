// Package admission tests what comes before a run on every target: validation, policy and the audit log.
package admission

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
