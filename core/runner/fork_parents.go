package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/pool"
)

const (
	// Forks have their parent's address layout and hash seed, so a parent is replaced after this many forks, or this long.
	maxForks       = 1000
	parentLifetime = 10 * time.Minute
	// maxParents bounds the parents that can be used, and maxFailed those that are only remembered.
	maxParents = 8
	maxFailed  = 100
	// parentRest is how long a parent must be unused before another may take its place, and how long one that never worked
	// is not tried again.
	parentRest = time.Minute
	// quietTime between forks shows that there is CPU to spare for preparing them.
	quietTime = 30 * time.Millisecond
)

// parents keeps the boxes that others are forked from, one for each key. It is safe for concurrent use.
type parents struct {
	// lifetime ends the boots, and background has them and the boxes that are being closed.
	lifetime   context.Context
	background *sync.WaitGroup

	mu    sync.Mutex
	byKey map[string]*parent
	// reported has the reasons for not forking that the user has been told.
	reported map[string]bool
}

func newParents(lifetime context.Context, background *sync.WaitGroup) *parents {
	return &parents{lifetime: lifetime, background: background, byKey: map[string]*parent{}, reported: map[string]bool{}}
}

type parent struct {
	key string
	// box is set before booted is closed, unless the boot fails.
	box    *instance
	booted chan struct{}
	cancel context.CancelFunc
	expiry *time.Timer

	// users counts its boot and its forks, which all end with its box.
	users, forks    int
	lastUse         time.Time
	failed, retired bool
	// lastGap is the time between its last two uses.
	lastGap time.Duration
}

// acquire returns the key's parent once it has booted, or nil if there can be none. The caller must release it.
func (ps *parents) acquire(ctx context.Context, key string, budget core.Size, boot pool.Boot[*instance]) *parent {
	ps.mu.Lock()
	p := ps.byKey[key]
	if p == nil && ps.lifetime.Err() == nil && ps.makeRoom() {
		p = ps.start(key, budget, boot)
	}
	if p == nil || p.failed {
		ps.mu.Unlock()
		return nil
	}
	p.users, p.lastGap, p.lastUse = p.users+1, time.Since(p.lastUse), time.Now()
	ps.mu.Unlock()
	select {
	case <-p.booted:
		if p.box != nil {
			return p
		}
	case <-ctx.Done():
	}
	ps.release(p)
	return nil
}

func (ps *parents) isQuiet(p *parent) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return p.lastGap > quietTime
}

func (ps *parents) makeRoom() bool {
	working := slices.DeleteFunc(slices.Collect(maps.Values(ps.byKey)), func(p *parent) bool { return p.failed })
	if len(working) < maxParents {
		return len(ps.byKey) < maxParents+maxFailed
	}
	oldest := slices.MinFunc(working, func(a, b *parent) int { return a.lastUse.Compare(b.lastUse) })
	if time.Since(oldest.lastUse) > parentRest {
		ps.retire(oldest)
	}
	return oldest.retired
}

func (ps *parents) start(key string, budget core.Size, boot pool.Boot[*instance]) *parent {
	ctx, cancel := context.WithCancel(ps.lifetime)
	p := &parent{key: key, booted: make(chan struct{}), cancel: cancel, users: 1}
	p.expiry = time.AfterFunc(parentLifetime, func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		ps.retire(p)
	})
	ps.byKey[key] = p
	ps.background.Go(func() {
		defer ps.release(p)
		defer close(p.booted)
		box, err := boot(ctx) // a started box reports the error, if it has the same
		ps.mu.Lock()
		defer ps.mu.Unlock()
		// One that does not fit still serves the calls that wait for it.
		if p.box = box; err != nil || ps.used()+forkFootprint > budget {
			ps.fail(p)
		}
	})
	return p
}

// note takes the outcome of a fork. It reports whether the user should be told of the error.
func (ps *parents) note(p *parent, err error) (tell bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	switch {
	case err == nil:
		if p.forks++; p.forks >= maxForks {
			ps.retire(p)
		}
	case p.forks > 0:
		ps.retire(p) // it has worked, so the next one may
	case !p.failed:
		ps.fail(p)
		if tell = !ps.reported[err.Error()] && len(ps.reported) < maxFailed; tell {
			ps.reported[err.Error()] = true
		}
	}
	return tell
}

// fail keeps the key from having a parent for a while.
func (ps *parents) fail(p *parent) {
	if p.failed = true; !p.retired {
		p.expiry.Reset(parentRest)
	}
}

func (ps *parents) release(p *parent) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.users--
	ps.closeIfUnused(p)
}

func (ps *parents) retire(p *parent) {
	if !p.retired {
		p.retired = true
		p.expiry.Stop()
		p.cancel()
		delete(ps.byKey, p.key)
		ps.closeIfUnused(p)
	}
}

func (ps *parents) closeIfUnused(p *parent) {
	if box := p.box; p.users == 0 && (p.retired || p.failed) && box != nil {
		p.box = nil
		ps.background.Go(box.Close)
	}
}

func (ps *parents) retireAll() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.byKey {
		ps.retire(p)
	}
}

// footprint is the memory that the parents take from the pool's budget.
func (ps *parents) footprint() core.Size {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.used()
}

func (ps *parents) used() (total core.Size) {
	for _, p := range ps.byKey {
		if p.box != nil && !p.failed {
			total += p.box.footprint
		}
	}
	return total
}
