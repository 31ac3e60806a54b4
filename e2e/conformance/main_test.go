// Package conformance tests what every backend must enforce. It runs in permissive mode, so only the box stands in the way.
package conformance

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) {
	rig.WithForks = true
	rig.Main(m)
}
