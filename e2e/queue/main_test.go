// Package queue tests how calls wait for a slot and for their session.
package queue

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
