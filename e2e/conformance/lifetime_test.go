package conformance

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// detach starts a sleeper as daemons start, and goes on once it runs.
func detach(s rig.Sleeper) string {
	return fmt.Sprintf(`trap '' HUP INT TERM
setsid %s </dev/null &>/dev/null &
until [[ $(</proc/$!/comm) == sleep ]]; do sleep .01; done
echo detached
`, s)
}

func TestNothingOutlivesItsRun(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		sleeper := rig.NewSleeper()
		t.Run("exit", func(t *testing.T) {
			assert.Equal(t, "detached\n", s.Stdout(t, rig.Bash(detach(sleeper))))
			rig.Vanishes(t, "a daemon", sleeper.Processes)
		})
		t.Run("timeout", func(t *testing.T) {
			result := s.Run(t, rig.Bash(detach(sleeper)+"wait").Within(2))
			rig.RequireStatus(t, "timeout", result)
			assert.Equal(t, "detached\n", result.Stdout)
			rig.Vanishes(t, "a daemon", sleeper.Processes)
		})
		t.Run("cancel", func(t *testing.T) {
			cancel := s.Start(t, rig.Bash(detach(sleeper)+"wait").Within(300))
			sleeper.Await(t)
			cancel()
			rig.Vanishes(t, "a daemon", sleeper.Processes)
		})
	})
}

func TestRunsShareNothing(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		name := rand.Text()
		leave := fmt.Sprintf("for d in . ~ /tmp /dev/shm; do touch $d/%s; done; ipcmk -M 4321 >/dev/null\n", name)
		look := fmt.Sprintf("ls {.,~,/tmp,/dev/shm}/%s 2>/dev/null | wc -l; ipcs -m | grep -cw 4321; true", name)

		// A backend that can't count System V memory refuses to make it.
		own := s.Run(t, rig.Bash(leave+look))
		if strings.Contains(own.Stderr, "not implemented") {
			assert.Equal(t, "4\n0\n", own.Stdout, "within one run")
		} else {
			assert.Equal(t, "4\n1\n", own.Stdout, "within one run")
		}
		assert.Equal(t, "0\n0\n", s.Stdout(t, rig.Bash(look)), "in the next run")

		sleeper := rig.NewSleeper()
		defer s.Start(t, rig.Bash(leave+string(sleeper)))()
		sleeper.Await(t)
		assert.Equal(t, "0\n0\n", s.Stdout(t, rig.Bash(look)), "in a run at the same time")
	})
}

func TestSignalsToTheGuestDoNotStopTheClock(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		// The first line makes sure that pid 1 is the guest, should the PID namespace be missing.
		result := s.Run(t, rig.Bash(`[[ ! -e `+s.Bin+` && $PPID == 1 && $$ -lt 100 ]] || exit 3
kill -STOP 1; kill -TERM 1; kill -INT 1; echo sent; sleep 60`).Within(2))
		rig.RequireStatus(t, "timeout", result)
		assert.Equal(t, "sent\n", result.Stdout)
	})
}
