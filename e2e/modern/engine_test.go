package modern

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// TestEngine is run once for each container engine, with its address in DOCKER_HOST. Its image has only the
// programs that .ci/test-modern lists. Every runaway stops by itself.
func TestEngine(t *testing.T) {
	s := rig.NewSandbox(t, rig.Target{Backend: "docker", User: rig.Ordinary(), Frontend: rig.OverMCP})
	s.Configure(t, "[limits]\nmemory = '128MiB'\nprocesses = 32\ndisk = '16MiB'\ncpus = 1")
	s.RunCases(t, []rig.Case{
		{
			Name: "files", Request: rig.Bash("cat in >out").With(rig.File{Path: "in", Content: "text"}),
			Check: func(t *testing.T, r rig.Result) { assert.Equal(t, []string{"out"}, r.Paths()) },
		},
		{
			Name: "confinement", Stdout: "CapEff:\t0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2\nlo\nresolves\n",
			Request: rig.Bash(`grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status; ls /sys/class/net; getent hosts $HOSTNAME >&2 && echo resolves`),
		},
		{Name: "memory", Request: rig.Python(`held = [b"x" * 2**20 for _ in range(600)]`), Status: "out_of_memory", Message: "128 MiB"},
		{Name: "processes", Request: rig.Python("import subprocess\nfor _ in range(100): subprocess.Popen(['sleep', '20'])"), Status: "error", Message: "processes"},
		{Name: "disk", Request: rig.Bash("for d in . ~ /tmp; do head -c 7M /dev/zero >$d/part || exit; done"), Status: "error", Message: "disk"},
		{Name: "time", Request: rig.Bash("sleep 60").Within(0.5), Status: "timeout"},
	})
}
