// Package recent remembers, for a moment, facts about the host that every new box needs and that hardly ever change.
// A box in the pool is often older than that.
package recent

import (
	"sync"
	"time"
)

// Lifetime is the longest that an answer is remembered.
const Lifetime = time.Second

// Answers is safe for concurrent use, and its zero value is ready. It sets no timer.
type Answers[K comparable, V any] struct {
	mu      sync.Mutex
	since   time.Time
	answers map[K]V
}

// Get returns the key's answer, which the caller must not change. It calls find if there is no recent one.
func (a *Answers[K, V]) Get(key K, find func(K) V) V {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now := time.Now(); now.Sub(a.since) >= Lifetime {
		a.since, a.answers = now, map[K]V{}
	}
	answer, found := a.answers[key]
	if !found {
		answer = find(key)
		a.answers[key] = answer
	}
	return answer
}
