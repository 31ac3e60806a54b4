// Package policy tests the user's policies and sandbox policy.
package policy

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
