package conformance

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// detach starts a sleeper as daemons start, as far as the box lets it, and goes on once it runs.
func detach(s rig.Sleeper) string {
	return fmt.Sprintf(`trap '' HUP INT TERM
python3 -c '
import contextlib, os, subprocess, sys
for leave in os.setsid, os.setpgrp:
    with contextlib.suppress(PermissionError): leave()
subprocess.Popen(sys.argv[1:])' %s </dev/null &>/dev/null && echo detached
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
			result := s.Run(t, rig.Bash(detach(sleeper)+"sleep 60").Within(3))
			rig.RequireStatus(t, "timeout", result)
			assert.Equal(t, "detached\n", result.Stdout)
			rig.Vanishes(t, "a daemon", sleeper.Processes)
		})
		t.Run("cancel", func(t *testing.T) {
			cancel := s.Start(t, rig.Bash(detach(sleeper)+"sleep 60").Within(300))
			sleeper.Await(t)
			cancel()
			rig.Vanishes(t, "a daemon", sleeper.Processes)
		})
	})
}

func TestRunsShareNothing(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		name := rand.Text()
		leave := fmt.Sprintf("for d in . ~ $TMPDIR /dev/shm; do echo >$d/%s; done; ipcmk -M 4321 >/dev/null\n", name)
		look := fmt.Sprintf("ls {.,~,$TMPDIR,/dev/shm}/%s 2>/dev/null | wc -l; ipcs -m | grep -cw 4321; true", name)

		// A backend that can't count System V memory refuses to make it.
		own := s.Run(t, rig.Bash(leave+look))
		switch {
		case s.Excepted(t, rig.TemporaryFolders, own):
			assert.Equal(t, "3\n0\n", own.Stdout, "within one run")
		case strings.Contains(own.Stderr, "not implemented"):
			assert.Equal(t, "4\n0\n", own.Stdout, "within one run")
		default:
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
		result := s.Run(t, rig.Bash(`kill -STOP $PPID; kill -TERM $PPID; kill -INT $PPID; echo sent; sleep 60`).Within(2))
		rig.RequireStatus(t, "timeout", result)
		assert.Equal(t, "sent\n", result.Stdout)
	})
}
