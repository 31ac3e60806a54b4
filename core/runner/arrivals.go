package runner

import (
	"slices"
	"sync"
	"time"

	"sandbox/core"
)

const (
	// longestTick is how far a file's times can lag behind the clock.
	longestTick = 10 * time.Millisecond
	// recentLook is how long a look at a box's mounts can spare it another one.
	recentLook = 250 * time.Millisecond
)

// arrivals knows when the runner first heard of its latest job. A job must see all that was done on the host before then.
type arrivals struct {
	mu     sync.Mutex
	latest time.Time
}

func (a *arrivals) note() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.latest = time.Now()
}

func (a *arrivals) last() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.latest
}

// coveredBy reports whether a look at the host's folders that began at the given time still serves every job.
func (a *arrivals) coveredBy(look time.Time) bool {
	return look.After(a.last()) && time.Since(look) < recentLook
}

// beginLook returns the time of a look that is about to begin. For an edit mount it waits until the files' times can
// tell an edit that came before the job from one that comes after the look, so that the first is not taken for a conflict.
func (a *arrivals) beginLook(mounts []core.HostMount) time.Time {
	if slices.ContainsFunc(mounts, func(mount core.HostMount) bool { return mount.Edit }) {
		time.Sleep(time.Until(a.last().Add(longestTick)))
	}
	return time.Now()
}
