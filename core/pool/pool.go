// Package pool starts boxes before they are needed. A box is handed out once and never comes back.
package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"sandbox/core"
	"sandbox/core/internal/fairshare"
)

// Box is what a pool keeps.
// If it has a method Footprint() core.Size, boxes that were only expected count toward the budget too.
type Box interface {
	// Alive is false for a box that ended while it waited.
	Alive() bool
	Close()
}

// Boot makes a box.
type Boot[B Box] func(ctx context.Context) (B, error)

// Options say how a pool grows and shrinks.
type Options struct {
	// Budget bounds the memory of all waiting boxes. While it is zero, no box is left waiting.
	Budget func() core.Size
	// MaxPerKey bounds the boxes that wait under one key.
	MaxPerKey int
	// A key's boxes are halved after Calm without a call that had to wait, and all closed after Idle without any call.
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
	buckets map[string]*bucket[B]
	// takers counts the calls of Take that have no box yet, by key.
	takers map[string]int
}

// bucket is the boxes of one key, oldest first.
type bucket[B Box] struct {
	key   string
	slots []*slot[B]
	// owner is who the bucket counts against when one has to be evicted.
	owner core.Caller
	// target is how many boxes recent demand needs, and footprint is the memory that one of them uses.
	target            int
	footprint         core.Size
	lastUse, lastMiss time.Time
	review            *time.Timer
	// resting is set while there is nothing to halve, so that the next review is the one that closes the last box.
	resting bool
}

// slot is a box that is booting or has booted.
type slot[B Box] struct {
	booted chan struct{}
	box    B
	err    error
	cancel context.CancelFunc
	// reserved is true while a request is expected to take the box, which exempts it from the budget.
	reserved bool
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
	return &Pool[B]{options: options, ctx: ctx, cancel: cancel, buckets: map[string]*bucket[B]{}, takers: map[string]int{}}
}

// Client uses a pool on behalf of one caller. When the pool is full, boxes are evicted from whoever has the most.
type Client[B Box] struct {
	pool   *Pool[B]
	caller core.Caller
}

// For returns the caller's view of the pool.
func (p *Pool[B]) For(caller core.Caller) Client[B] { return Client[B]{p, caller} }

// Expect is [Client.Expect] for no particular caller.
func (p *Pool[B]) Expect(key string, boot Boot[B]) { p.For(core.Caller{}).Expect(key, boot) }

// Take is [Client.Take] for no particular caller.
func (p *Pool[B]) Take(ctx context.Context, key string, boot Boot[B]) (B, error) {
	return p.For(core.Caller{}).Take(ctx, key, boot)
}

// Refill is [Client.Refill] for no particular caller.
func (p *Pool[B]) Refill(key string, footprint core.Size, boot Boot[B]) {
	p.For(core.Caller{}).Refill(key, footprint, boot)
}

// Expect starts a box for the key, unless one is waiting.
func (c Client[B]) Expect(key string, boot Boot[B]) {
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return
	}
	if b := c.bucket(key); len(b.slots) == 0 {
		p.reserve(b, p.start(boot))
	}
}

// Take returns a waiting box, or else a new one. If ctx ends first, the box goes on booting for the next call.
func (c Client[B]) Take(ctx context.Context, key string, boot Boot[B]) (B, error) {
	var none B
	c.pool.countTaker(key, 1)
	defer c.pool.countTaker(key, -1)
	for {
		s, own, err := c.next(key, boot)
		if err != nil {
			return none, err
		}
		select {
		case <-s.booted:
		case <-ctx.Done():
			c.putBack(key, s)
			return none, ctx.Err()
		}
		// A boot that another call started may have failed long ago, or for a reason that does not apply to this one.
		if own || (s.err == nil && s.box.Alive()) {
			return s.box, s.err
		}
		c.pool.mu.Lock()
		c.pool.drop(s)
		c.pool.mu.Unlock()
	}
}

func (p *Pool[B]) countTaker(key string, change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.takers[key] += change; p.takers[key] == 0 {
		delete(p.takers, key)
	}
}

// A key is overloaded when more than a few calls have had to wait, and the last did so within overloadTime.
const (
	fewMisses    = 2
	overloadTime = 500 * time.Millisecond
)

// Awaited reports whether a call is waiting for a box of the key, or is expected to, or the key is overloaded.
func (p *Pool[B]) Awaited(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.buckets[key]
	if p.takers[key] > 0 || b == nil {
		return p.takers[key] > 0
	}
	return b.target > fewMisses && time.Since(b.lastMiss) < overloadTime || slices.ContainsFunc(b.slots, func(s *slot[B]) bool { return s.reserved })
}

func (c Client[B]) next(key string, boot Boot[B]) (s *slot[B], own bool, err error) {
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, false, errors.New("sandbox is shutting down")
	}
	b := c.bucket(key)
	b.lastUse = time.Now()
	i := slices.IndexFunc(b.slots, (*slot[B]).hasBooted)
	if i < 0 {
		b.target, b.lastMiss = min(b.target+1, p.options.MaxPerKey), b.lastUse
	}
	if b.resting {
		b.resting = false
		b.review.Reset(p.options.Calm)
	}
	if len(b.slots) == 0 {
		return p.start(boot), true, nil
	}
	i = max(i, 0)
	s = b.slots[i]
	b.slots = slices.Delete(b.slots, i, i+1)
	return s, false, nil
}

func (c Client[B]) putBack(key string, s *slot[B]) {
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() == nil {
		if b := c.bucket(key); len(b.slots) < p.options.MaxPerKey {
			p.reserve(b, s)
			return
		}
	}
	p.drop(s)
}

// Refill starts boxes like one that was taken, as many as demand needs and the budget allows.
func (c Client[B]) Refill(key string, footprint core.Size, boot Boot[B]) {
	p := c.pool
	budget := p.options.Budget()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shrinkTo(budget) // it may have been lowered
	if p.ctx.Err() != nil || footprint > budget {
		return
	}
	b := c.bucket(key)
	b.footprint = footprint
	for len(b.slots) < max(b.target, 1) && p.makeRoom(b, budget) {
		b.slots = append(b.slots, p.start(boot))
	}
}

// maxKeys bounds the kinds of box that wait at once.
const maxKeys = 32

// bucket finds or makes the key's bucket. One that several end users share counts against their app, and one that
// several apps share counts against none of them, so that nobody can have it evicted by using it.
func (c Client[B]) bucket(key string) *bucket[B] {
	p := c.pool
	if b := p.buckets[key]; b != nil {
		if fairshare.App(b.owner) != fairshare.App(c.caller) {
			b.owner = core.Caller{}
		} else if b.owner != c.caller {
			b.owner = fairshare.App(c.caller)
		}
		return b
	}
	b := &bucket[B]{key: key, owner: c.caller, lastUse: time.Now()}
	b.review = time.AfterFunc(p.options.Calm, func() { p.review(key, b) })
	if len(p.buckets) >= maxKeys {
		p.remove(victim(append(p.oldestFirst(), b)).key)
	}
	p.buckets[key] = b
	return b
}

func (p *Pool[B]) review(key string, s *bucket[B]) {
	budget := p.options.Budget()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.buckets[key] != s {
		return
	}
	p.shrinkTo(budget)
	// A box that is still booting may be installing packages, which its caller was told would go on.
	booting := slices.ContainsFunc(s.slots, func(slot *slot[B]) bool { return !slot.hasBooted() })
	if time.Since(s.lastUse) >= p.options.Idle && !booting {
		p.remove(key)
		return
	}
	if time.Since(s.lastMiss) >= p.options.Calm && !booting {
		s.target = max(s.target/2, 1)
		p.trim(s, s.target)
	}
	if s.resting = s.target <= 1 && !booting; s.resting {
		s.review.Reset(p.options.Idle - time.Since(s.lastUse))
		return
	}
	s.review.Reset(p.options.Calm)
}

func (p *Pool[B]) remove(key string) {
	p.buckets[key].review.Stop()
	p.trim(p.buckets[key], 0)
	delete(p.buckets, key)
}

func (p *Pool[B]) trim(s *bucket[B], keep int) {
	for len(s.slots) > keep {
		p.drop(s.slots[len(s.slots)-1])
		s.slots = s.slots[:len(s.slots)-1]
	}
}

// Close returns once every waiting box is gone.
func (p *Pool[B]) Close() {
	p.mu.Lock()
	p.cancel()
	for key := range p.buckets {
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
