package forking

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// A result's peak memory must not depend on whether its fork had time to copy pages.
func TestASpareForkIsAboutAsLargeAsAStartedInterpreter(t *testing.T) {
	s := oneUser(t)
	residentKiB := func(wantFork bool) int {
		stdout, forked := run(t, s, rig.Python(`print(open("/proc/self/status").read().split("VmRSS:")[1].split()[0])`))
		require.Equal(t, wantFork, forked)
		size, err := strconv.Atoi(strings.TrimSpace(stdout))
		require.NoError(t, err)
		return size
	}
	largest := 0
	for range 5 {
		largest = max(largest, residentKiB(true))
		time.Sleep(200 * time.Millisecond) // for the pool to make a spare
	}
	s.Configure(t, "[limits]\ndisk = '24MiB'\n[pool]\nfork = false")
	assert.Less(t, largest, residentKiB(false)+2<<10)
}
