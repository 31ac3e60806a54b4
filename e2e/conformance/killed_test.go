package conformance

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAKilledBoxKeepsItsOutput(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		sleeper, client := rig.NewSleeper(), s.Client()
		var result rig.Result
		ended := make(chan error, 1)
		go func() {
			var err error
			// The filler is more than the box can buffer, so the first line has reached the host when the sleeper starts.
			result, err = client.Run(t.Context(), rig.Bash("echo before; yes | head -c 8M; exec "+string(sleeper)).Within(200))
			ended <- err
		}()
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", sleeper.Await(t).PID))
		require.NoError(t, err)
		guest, err := strconv.Atoi(string(regexp.MustCompile(`PPid:\s+(\d+)`).FindSubmatch(status)[1]))
		require.NoError(t, err)
		executable, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", guest))
		require.NoError(t, err)
		require.Regexp(t, "guest|python", executable) // the first process of a forked box is Python
		require.NoError(t, syscall.Kill(guest, syscall.SIGKILL))

		require.NoError(t, <-ended)
		if s.Target.Backend == "docker" && rig.IsPodman(t) {
			rig.RequireStatus(t, "out_of_memory", result) // Podman reports both alike.
		} else {
			rig.RequireStatus(t, "error", result)
			assert.Equal(t, 125, result.ExitCode)
			assert.Regexp(t, `\AThe run was cut short: .*killed or crashed`, result.Message)
		}
		assert.Regexp(t, `\Abefore\n`, result.Stdout)
		rig.Vanishes(t, "the program", sleeper.Processes)
		assert.Equal(t, "again\n", s.Stdout(t, rig.Bash("echo again")))
	})
}
