package httpapi

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"sandbox/core"
)

// maxAnswers bounds the large answers that are on their way to clients.
const maxAnswers = 128 * core.MiB

type answerBudget struct{ bytes *semaphore.Weighted }

func newAnswerBudget() *answerBudget { return &answerBudget{semaphore.NewWeighted(int64(maxAnswers))} }

func (b *answerBudget) room() *answerRoom { return &answerRoom{bytes: b.bytes} }

// answerRoom is one request's share of the budget.
type answerRoom struct {
	bytes *semaphore.Weighted

	mu       sync.Mutex
	held     int64
	released bool
}

func weight(size int) int64 { return int64(min(core.Size(size)-freeBytes, maxAnswers)) }

// await is for a result that must not be lost. Its run keeps its slot meanwhile, so clients that don't read slow the
// server down instead of filling its memory.
func (a *answerRoom) await(ctx context.Context, size int) {
	if n := weight(size); n > 0 && a.bytes.Acquire(ctx, n) == nil {
		a.keep(n)
	}
}

// take is for an answer that the client can ask for again.
func (a *answerRoom) take(size int) error {
	if n := weight(size); n > 0 {
		if !a.bytes.TryAcquire(n) {
			return core.Errorf(core.ErrBusy, "the server is sending too many large answers: try again in a moment")
		}
		a.keep(n)
	}
	return nil
}

func (a *answerRoom) keep(n int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.released {
		a.bytes.Release(n)
	} else {
		a.held += n
	}
}

func (a *answerRoom) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bytes.Release(a.held)
	a.held, a.released = 0, true
}
