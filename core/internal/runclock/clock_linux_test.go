package runclock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhatASecondCounts(t *testing.T) {
	const ms = time.Millisecond
	type own = map[int]time.Duration
	for name, c := range map[string]struct {
		now  sample
		want Times
	}{
		"asleep":                     {sample{own: own{7: 50 * ms}, total: 50 * ms}, Times{0, time.Second}},
		"running alone":              {sample{own: own{7: 1050 * ms}, total: 1050 * ms, runnable: 1}, Times{time.Second, time.Second}},
		"a tenth of a CPU":           {sample{own: own{7: 150 * ms}, total: 150 * ms, runnable: 1}, Times{100 * ms, 100 * ms}},
		"many threads, on two CPUs":  {sample{own: own{7: 450 * ms}, total: 450 * ms, runnable: 9}, Times{400 * ms, 200 * ms}},
		"a child was waited for":     {sample{own: own{7: 50 * ms}, total: 350 * ms}, Times{300 * ms, time.Second}},
		"a process left no account":  {sample{own: own{8: 30 * ms}, total: 30 * ms}, Times{30 * ms, time.Second}},
		"a process's number is used": {sample{own: own{7: 20 * ms}, total: 20 * ms}, Times{20 * ms, time.Second}},
	} {
		first := sample{at: time.Unix(0, 0), own: own{7: 50 * ms}, total: 50 * ms}
		clock := Clock{cpus: 2, first: first, last: first}
		c.now.at = time.Unix(1, 0)
		clock.advance(c.now)
		assert.Equal(t, c.want, clock.counted, name)
	}
}
