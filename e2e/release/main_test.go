// Package release tests what a user gets: the archive, an install from a clone, the manual, and stored formats.
package release

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
