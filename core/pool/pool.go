// Package pool starts boxes before they are needed. A box is handed out once and never comes back.
package pool

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"sandbox/core"
)

// Box is what a pool holds.
type Box interface {
	// Alive is false for a box that ended while it waited.
	Alive() bool
	Close()
}

// Boot makes a box.
type Boot[B Box] func(ctx context.Context) (B, error)

// Options say how a pool grows and shrinks.
type Options struct {
	// Budget bounds the memory of all waiting boxes. While it is zero, no box is replaced.
	Budget func() core.Size
	// MaxPerKey bounds the boxes that wait under one key.
	MaxPerKey int
	// A key that has kept up with its takers for Calm holds half as many boxes, and none when it has had no taker for Idle.
	Calm, Idle time.Duration
}

// Pool holds waiting boxes by key. Boxes of one key are interchangeable. It is safe for concurrent use.
type Pool[B Box] struct {
	options Options
	ctx     context.Context
	cancel  context.CancelFunc
	// busy counts boxes that are booting or being closed.
	busy sync.WaitGroup

	mu      sync.Mutex
	shelves map[string]*shelf[B]
}

// shelf is the boxes of one key, oldest first.
type shelf[B Box] struct {
	slots []*slot[B]
	// target is how many boxes demand has called for, and footprint what the last one held.
	target           int
	footprint        core.Size
	lastUse, lastGap time.Time
	review           *time.Timer
}

// slot is a box that is booting or has booted.
type slot[B Box] struct {
	booted chan struct{}
	box    B
	err    error
	cancel context.CancelFunc
}

func (s *slot[B]) hasBooted() bool {
	select {
	case <-s.booted:
		return true
	default:
		return false
	}
}

// New makes an empty pool.
func New[B Box](options Options) *Pool[B] {
	ctx, cancel := context.WithCancel(context.Background())
	return &Pool[B]{options: options, ctx: ctx, cancel: cancel, shelves: map[string]*shelf[B]{}}
}

// Expect starts a box for the key, unless one is waiting.
func (p *Pool[B]) Expect(key string, boot Boot[B]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return
	}
	if shelf := p.shelf(key); len(shelf.slots) == 0 {
		shelf.slots = append(shelf.slots, p.start(boot))
	}
}

// Take gives a waiting box, or else a new one. If ctx ends first, the box goes on booting for the next taker.
func (p *Pool[B]) Take(ctx context.Context, key string, boot Boot[B]) (B, error) {
	var none B
	for {
		s, own, err := p.next(key, boot)
		if err != nil {
			return none, err
		}
		select {
		case <-s.booted:
		case <-ctx.Done():
			p.putBack(key, s)
			return none, ctx.Err()
		}
		// Another's boot may have failed long ago, or for a reason that this one does not have.
		if own || (s.err == nil && s.box.Alive()) {
			return s.box, s.err
		}
		p.mu.Lock()
		p.drop(s)
		p.mu.Unlock()
	}
}

func (p *Pool[B]) next(key string, boot Boot[B]) (s *slot[B], own bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, false, errors.New("sandbox is shutting down")
	}
	shelf := p.shelf(key)
	shelf.lastUse = time.Now()
	i := slices.IndexFunc(shelf.slots, (*slot[B]).hasBooted)
	if i < 0 {
		shelf.target, shelf.lastGap = min(shelf.target+1, p.options.MaxPerKey), shelf.lastUse
	}
	if len(shelf.slots) == 0 {
		return p.start(boot), true, nil
	}
	i = max(i, 0)
	s = shelf.slots[i]
	shelf.slots = slices.Delete(shelf.slots, i, i+1)
	return s, false, nil
}

func (p *Pool[B]) putBack(key string, s *slot[B]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() == nil {
		if shelf := p.shelf(key); len(shelf.slots) < p.options.MaxPerKey {
			shelf.slots = append(shelf.slots, s)
			return
		}
	}
	p.drop(s)
}

// Refill starts boxes like one that was taken, as many as demand has called for and the budget allows.
func (p *Pool[B]) Refill(key string, footprint core.Size, boot Boot[B]) {
	budget := p.options.Budget()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil || footprint > budget {
		return
	}
	shelf := p.shelf(key)
	shelf.footprint = footprint
	for len(shelf.slots) < max(shelf.target, 1) && p.makeRoom(shelf, budget) {
		shelf.slots = append(shelf.slots, p.start(boot))
	}
}

// makeRoom takes boxes from the keys that were used longest ago, but leaves one of each to all but a key that has none.
func (p *Pool[B]) makeRoom(wanting *shelf[B], budget core.Size) bool {
	for {
		held := wanting.footprint
		var victim *shelf[B]
		for _, shelf := range p.shelves {
			held += shelf.footprint * core.Size(len(shelf.slots))
			spare := len(shelf.slots) > min(len(wanting.slots), 1)
			if spare && shelf.lastUse.Before(wanting.lastUse) && (victim == nil || shelf.lastUse.Before(victim.lastUse)) {
				victim = shelf
			}
		}
		if held <= budget || victim == nil {
			return held <= budget
		}
		p.trim(victim, len(victim.slots)-1)
	}
}

// maxKeys bounds the boxes that were started for requests which never came to take them.
const maxKeys = 32

func (p *Pool[B]) shelf(key string) *shelf[B] {
	if s := p.shelves[key]; s != nil {
		return s
	}
	if len(p.shelves) >= maxKeys {
		p.remove(slices.MinFunc(slices.Collect(maps.Keys(p.shelves)), func(a, b string) int {
			return p.shelves[a].lastUse.Compare(p.shelves[b].lastUse)
		}))
	}
	s := &shelf[B]{lastUse: time.Now()}
	s.review = time.AfterFunc(p.options.Calm, func() { p.review(key, s) })
	p.shelves[key] = s
	return s
}

func (p *Pool[B]) review(key string, s *shelf[B]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shelves[key] != s {
		return
	}
	// A box that is still booting may be installing packages, which its caller was told would go on.
	booting := slices.ContainsFunc(s.slots, func(slot *slot[B]) bool { return !slot.hasBooted() })
	if time.Since(s.lastUse) >= p.options.Idle && !booting {
		p.remove(key)
		return
	}
	if time.Since(s.lastGap) >= p.options.Calm && !booting {
		s.target = max(s.target/2, 1)
		p.trim(s, s.target)
	}
	s.review.Reset(p.options.Calm)
}

func (p *Pool[B]) remove(key string) {
	p.shelves[key].review.Stop()
	p.trim(p.shelves[key], 0)
	delete(p.shelves, key)
}

func (p *Pool[B]) trim(s *shelf[B], keep int) {
	for len(s.slots) > keep {
		p.drop(s.slots[len(s.slots)-1])
		s.slots = s.slots[:len(s.slots)-1]
	}
}

// Close returns once every waiting box is gone.
func (p *Pool[B]) Close() {
	p.mu.Lock()
	p.cancel()
	for key := range p.shelves {
		p.remove(key)
	}
	p.mu.Unlock()
	p.busy.Wait()
}

func (p *Pool[B]) start(boot Boot[B]) *slot[B] {
	ctx, cancel := context.WithCancel(p.ctx)
	s := &slot[B]{booted: make(chan struct{}), cancel: cancel}
	p.busy.Go(func() {
		defer close(s.booted)
		defer cancel()
		s.box, s.err = boot(ctx)
	})
	return s
}

func (p *Pool[B]) drop(s *slot[B]) {
	s.cancel()
	p.busy.Go(func() {
		if <-s.booted; s.err == nil {
			s.box.Close()
		}
	})
}
