package docker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// Each engine here says that it has every limit, and gives a real container less than it was asked for.
func TestABoxWithoutItsLimitsRunsNothing(t *testing.T) {
	t.Parallel()
	for want, change := range map[string][2]string{
		"memory or CPU or processes: .*delegate": {`"(Memory|MemorySwap|CpuQuota|PidsLimit)":\d+`, `"$1":0`},
		"disk: .*writable mounts":                {`"Tmpfs":\{`, `"Tmpfs":{"/added":"mode=1777",`},
	} {
		t.Run(want, func(t *testing.T) {
			s := sandbox(t)
			standIn(t, s, withAlteredRequests(alteredEngine(t, `^$`, ""), change[0], change[1]))
			assert.Regexp(t, "can't limit "+want, s.Refusal(t, rig.Bash("echo x")))
		})
	}
}

// Podman on cgroup v2 reports neither a swap limit nor a CPU quota, and enforces both.
func TestWhatAnEngineReportsDoesNotMatter(t *testing.T) {
	s := sandbox(t)
	useImage(t, s, tinyImage(t, s))
	standIn(t, s, alteredEngine(t, `"(SwapLimit|CpuCfsQuota)":true`, `"$1":false`))
	assert.Equal(t, "x\n", s.Stdout(t, rig.Bash("echo x")))
	assert.Regexp(t, "ok +backend", s.CLI(t, "doctor").Stdout)
}

// Under gVisor a box sees no cgroup of the host's. Here runc stands in for it, without a limit on processes.
func TestARuntimeWithItsOwnKernelIsTakenAtItsWord(t *testing.T) {
	t.Parallel()
	const gVisor = `"DefaultRuntime":"runsc"`
	for _, c := range []struct{ name, pattern, replacement, want string }{
		{"it has every limit", `"DefaultRuntime":"\w+"`, gVisor, ""},
		{"it lacks one", `"DefaultRuntime":"\w+"`, gVisor + `,"PidsLimit":false`, "can't limit processes"},
		{"it discards one", `"DefaultRuntime":"\w+"|"Warnings":\[\]|"MemorySwap":\d+`, gVisor + `,"Warnings":["discarded"]`, "can't limit swap"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sandbox(t)
			standIn(t, s, withAlteredRequests(alteredEngine(t, c.pattern, c.replacement), `"PidsLimit":\d+`, `"PidsLimit":0`))
			if c.want == "" {
				assert.Equal(t, "x\n", s.Stdout(t, rig.Bash("echo x")))
			} else {
				assert.Contains(t, s.Refusal(t, rig.Bash("echo x")), c.want)
			}
		})
	}
}
