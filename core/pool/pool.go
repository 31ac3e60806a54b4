// Package pool starts boxes before they are needed. A box is handed out once and never comes back.
package pool

import (
	"context"
	"errors"
	"sync"
	"time"
)

// idleLife is how long a box waits for a taker.
const idleLife = 5 * time.Minute

// Box is what a pool holds.
type Box interface{ Close() }

// Boot makes a box.
type Boot[B Box] func(ctx context.Context) (B, error)

// Pool holds waiting boxes by key. Boxes of one key are interchangeable. It is safe for concurrent use.
type Pool[B Box] struct {
	ctx    context.Context
	cancel context.CancelFunc
	// busy counts boxes that are booting or being closed.
	busy sync.WaitGroup

	mu      sync.Mutex
	waiting map[string]*slot[B]
}

// slot is a box that is booting or has booted.
type slot[B Box] struct {
	booted chan struct{}
	box    B
	err    error
	cancel context.CancelFunc
	expiry *time.Timer
}

// New makes an empty pool.
func New[B Box]() *Pool[B] {
	ctx, cancel := context.WithCancel(context.Background())
	return &Pool[B]{ctx: ctx, cancel: cancel, waiting: map[string]*slot[B]{}}
}

// Expect starts a box for the key, unless one is waiting.
func (p *Pool[B]) Expect(key string, boot Boot[B]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting[key] == nil && p.ctx.Err() == nil {
		p.shelve(key, p.start(boot))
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
			// Another's boot may have failed long ago, or for a reason that this one does not have.
			if s.err == nil || own {
				return s.box, s.err
			}
		case <-ctx.Done():
			p.mu.Lock()
			defer p.mu.Unlock()
			p.shelve(key, s)
			return none, ctx.Err()
		}
	}
}

func (p *Pool[B]) next(key string, boot Boot[B]) (s *slot[B], own bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, false, errors.New("sandbox is shutting down")
	}
	if s = p.waiting[key]; s == nil {
		return p.start(boot), true, nil
	}
	s.expiry.Stop()
	delete(p.waiting, key)
	return s, false, nil
}

func (p *Pool[B]) shelve(key string, s *slot[B]) {
	if p.waiting[key] != nil || p.ctx.Err() != nil {
		p.drop(s)
		return
	}
	p.waiting[key] = s
	s.expiry = time.AfterFunc(idleLife, func() {
		<-s.booted
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.waiting[key] == s {
			delete(p.waiting, key)
			p.drop(s)
		}
	})
}

// Discard closes a used box off the caller's path.
func (p *Pool[B]) Discard(box B) { p.busy.Go(box.Close) }

// Close returns once every waiting and discarded box is gone.
func (p *Pool[B]) Close() {
	p.mu.Lock()
	p.cancel()
	for key, s := range p.waiting {
		s.expiry.Stop()
		delete(p.waiting, key)
		p.drop(s)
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
