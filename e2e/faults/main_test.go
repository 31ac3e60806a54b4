// Package faults tests a full disk, a read-only home and damaged state.
package faults

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
