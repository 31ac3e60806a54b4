package soak

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Every run here carries a large file, so that a short test shows a leak which the soak needs thousands of runs for.
// It uses the ordinary build, because the race detector never returns memory.
func TestFinishedRunsLeaveNoMemoryBehind(t *testing.T) {
	const rounds, ballastKB, allowedKB = 3, 2048, 20 << 10
	s := newSoak(t)
	// With a low limit, Go frees and returns garbage at once. Resident memory then follows what is still referenced.
	s.Setenv("GOMEMLIMIT", "24MiB")
	s.startServers(t)
	ballast := strings.Repeat("x", ballastKB<<10)
	round := func() {
		for _, kind := range kinds {
			trial := kind.make("mark0")
			trial.ballast = ballast
			s.try(t, trial, "mark0", false, 200*time.Millisecond)
			s.try(t, trial, "mark0", true, 200*time.Millisecond)
		}
	}
	round()
	before := s.resident()
	for range rounds {
		round()
	}
	// The lowest of several readings leaves out the garbage of the latest runs. Each small run lets the collector work.
	lowest := s.resident()
	for range 5 {
		for _, overHTTP := range []bool{false, true} {
			s.try(t, kinds[0].make("mark0"), "mark0", overHTTP, 0)
		}
		for name, now := range s.resident() {
			lowest[name] = min(lowest[name], now)
		}
	}
	t.Logf("resident kB before %v and after %v; each server was sent %d kB", before, lowest, rounds*len(kinds)*ballastKB)
	for name, now := range lowest {
		assert.Positive(t, now)
		assert.Less(t, now, before[name]+allowedKB, "the memory of %s grows", name)
	}
	assert.Zero(t, s.lost.Load())
}
