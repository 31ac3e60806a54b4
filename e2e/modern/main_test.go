// Package modern tests what needs systemd and cgroup v2. Only make test-modern runs it, in a virtual machine.
package modern

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) {
	if rig.InVM {
		rig.Main(m)
	}
}
