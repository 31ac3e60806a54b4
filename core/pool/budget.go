package pool

import (
	"maps"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/internal/fairshare"
)

// reservationTime is how long a booted box waits for the request that it was started for, whatever the budget. The
// request may have been denied, or may be waiting for a person.
const reservationTime = time.Second

// reserve adds a box that is exempt from the budget until shortly after it has booted.
func (p *Pool[B]) reserve(b *bucket[B], s *slot[B]) {
	s.reserved, b.slots = true, append(b.slots, s)
	p.busy.Go(func() {
		<-s.booted
		select {
		case <-time.After(reservationTime):
		case <-p.ctx.Done():
			return
		}
		budget := p.options.Budget()
		p.mu.Lock()
		defer p.mu.Unlock()
		if sized, ok := any(s.box).(interface{ Footprint() core.Size }); ok && s.err == nil {
			b.footprint = sized.Footprint()
		}
		s.reserved = false
		p.shrinkTo(budget)
	})
}

func (p *Pool[B]) oldestFirst() []*bucket[B] {
	return slices.SortedFunc(maps.Values(p.buckets), func(a, b *bucket[B]) int { return a.lastUse.Compare(b.lastUse) })
}

func victim[B Box](buckets []*bucket[B]) *bucket[B] {
	return fairshare.Victim(buckets, func(b *bucket[B]) core.Caller { return b.owner })
}

// used is the memory of the waiting boxes. A box of unknown size counts as one byte, so that it exceeds a budget of zero.
func (p *Pool[B]) used() (total core.Size) {
	for _, b := range p.buckets {
		total += max(b.footprint, 1) * core.Size(len(b.slots))
	}
	return total
}

// evict closes one unreserved box from the buckets that may lose one, and reports whether there was any. The box
// that a wanting bucket is about to get counts against its owner already.
func (p *Pool[B]) evict(mayLose func(*bucket[B]) bool, wanting ...*bucket[B]) bool {
	var candidates []*bucket[B] // each bucket once for each of its boxes
	for _, b := range p.oldestFirst() {
		for _, s := range b.slots {
			if !s.reserved && mayLose(b) {
				candidates = append(candidates, b)
			}
		}
	}
	if len(candidates) == 0 {
		return false
	}
	b := victim(append(candidates, wanting...))
	for i, s := range slices.Backward(b.slots) {
		if !s.reserved {
			p.drop(s)
			b.slots = slices.Delete(b.slots, i, i+1)
			break
		}
	}
	return true
}

func (p *Pool[B]) shrinkTo(budget core.Size) {
	for p.used() > budget {
		if !p.evict(func(*bucket[B]) bool { return true }) {
			return
		}
	}
}

// makeRoom evicts boxes of keys that were used longer ago than the wanting one. Only a key that has no box may take
// another key's last.
func (p *Pool[B]) makeRoom(wanting *bucket[B], budget core.Size) bool {
	for p.used()+wanting.footprint > budget {
		if !p.evict(func(b *bucket[B]) bool {
			return b.lastUse.Before(wanting.lastUse) && len(b.slots) > min(len(wanting.slots), 1)
		}, wanting) {
			return false
		}
	}
	return true
}
