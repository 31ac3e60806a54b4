// Package turns provides a lock for each key, which is granted in order of arrival.
package turns

import (
	"context"
	"sync"
)

// Queues holds a queue for each key that is in use. The zero value is ready, and safe for concurrent use.
type Queues[K comparable] struct {
	mu     sync.Mutex
	queues map[K]*queue
}

type queue struct {
	turn    chan struct{}
	callers int
}

// Wait returns when the key's earlier callers are done.
func (qs *Queues[K]) Wait(ctx context.Context, key K) (done func(), err error) {
	q := qs.join(key)
	select {
	case q.turn <- struct{}{}:
		return func() {
			<-q.turn
			qs.leave(key, q)
		}, nil
	case <-ctx.Done():
		qs.leave(key, q)
		return nil, ctx.Err()
	}
}

func (qs *Queues[K]) join(key K) *queue {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.queues == nil {
		qs.queues = map[K]*queue{}
	}
	if qs.queues[key] == nil {
		qs.queues[key] = &queue{turn: make(chan struct{}, 1)}
	}
	qs.queues[key].callers++
	return qs.queues[key]
}

func (qs *Queues[K]) leave(key K, q *queue) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if q.callers--; q.callers == 0 {
		delete(qs.queues, key)
	}
}
