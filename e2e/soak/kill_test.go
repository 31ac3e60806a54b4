package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

// kill ends some part once for every twenty runs or so.
func (s *soak) kill(ctx context.Context, t *testing.T, random *rand.Rand) {
	ways := []func(*testing.T, *rand.Rand){s.killBusyBox, s.killAnyPart, s.killClient, s.killAnyPart, s.killAnyPart}
	for due, turn := s.next.Load(), 0; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if s.next.Load() >= due {
			due += int64(random.IntN(40))
			ways[turn%len(ways)](t, random)
			turn++
		}
	}
}

// killAnyPart takes a plugin or a guest, most of which are waiting.
func (s *soak) killAnyPart(_ *testing.T, random *rand.Rand) {
	victims := slices.DeleteFunc(s.Processes(), func(p rig.Process) bool {
		return filepath.Base(p.Executable) == "sandbox" || slices.Contains(p.Args, "janitor") || awaitsProgram(p)
	})
	if len(victims) > 0 {
		_ = syscall.Kill(victims[random.IntN(len(victims))].PID, syscall.SIGKILL) // it may have ended by itself
	}
}

// awaitsProgram is true for the process of a launched box that will execute a run's program. If it is killed, the run
// rightly ends by a signal, but to accept such results would hide a program that sandbox kills by mistake.
func awaitsProgram(p rig.Process) bool {
	return statusNumber(p.PID, `NSpid:.*\t\d+\t\d+\t(\d+)\n`) > 1
}

// killBusyBox kills the guest of a run that is under way, whose caller must be told.
func (s *soak) killBusyBox(t *testing.T, random *rand.Rand) {
	sleeper, overHTTP, failed := rig.NewSleeper(), random.IntN(2) == 0, make(chan string, 1)
	go func() {
		result, err := s.send(t.Context(), trial{Request: rig.Bash("exec " + string(sleeper))}, overHTTP)
		failed <- fmt.Sprint(err, result.Message)
	}()
	// The box may be one that was killed a moment ago.
	assert.Eventually(t, func() bool { return len(sleeper.Processes())+len(failed) > 0 }, rig.Patience, 20*time.Millisecond)
	for _, p := range sleeper.Processes() {
		parent := statusNumber(p.PID, `PPid:\s+(\d+)`)
		if assert.True(t, slices.ContainsFunc(s.Processes(), func(ours rig.Process) bool { return ours.PID == parent }), "its parent is no guest") {
			assert.NoError(t, syscall.Kill(parent, syscall.SIGKILL))
		}
	}
	assert.Regexp(t, killedPart, <-failed)
	assert.Eventually(t, func() bool { return len(sleeper.Processes()) == 0 }, rig.Patience, 20*time.Millisecond)
}

// killClient kills a whole sandbox process in mid-run.
func (s *soak) killClient(t *testing.T, random *rand.Rand) {
	sleeper := rig.NewSleeper()
	client := s.Command(t.Context(), "run", "-l", "bash", "-c", string(sleeper))
	if !assert.NoError(t, client.Start()) {
		return
	}
	time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
	_ = client.Process.Kill()
	_ = client.Wait()
	assert.Eventually(t, func() bool { return len(sleeper.Processes())+len(rig.Cgroups(client.Process.Pid)) == 0 }, rig.Patience, 20*time.Millisecond)
}
