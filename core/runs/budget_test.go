package runs

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// exhaust takes all that a caller may have.
func exhaust(b *Budget, app, user string) (n int) {
	for b.Lease(core.Caller{Name: app, User: user}).TryAcquire(1) {
		n++
	}
	return n
}

func TestABudgetAlwaysLeavesRoomForOthers(t *testing.T) {
	b := NewBudget(1200)
	assert.Equal(t, 600, exhaust(b, "shop", "ann"))
	assert.Equal(t, 200, exhaust(b, "shop", "bob"))
	invented := 0
	for i := range 1000 {
		invented += exhaust(b, "shop", fmt.Sprint(i))
	}
	assert.Equal(t, 99, invented)
	assert.Equal(t, 150, exhaust(b, "blog", "ann"))
}

func TestWaitingForABudgetDelaysNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, ann := NewBudget(1200), core.Caller{Name: "shop", User: "ann"}
		first, second := b.Lease(ann), b.Lease(ann)
		require.True(t, first.TryAcquire(600))
		brief, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		require.ErrorIs(t, second.Acquire(brief, 1), context.DeadlineExceeded)

		acquired := make(chan error, 1)
		go func() { acquired <- second.Acquire(t.Context(), 400) }()
		synctest.Wait()
		other := b.Lease(core.Caller{Name: "shop", User: "bob"})
		require.NoError(t, other.Acquire(t.Context(), 100))
		assert.Empty(t, acquired)
		first.Release()
		require.NoError(t, <-acquired)

		second.Release()
		other.Release()
		require.NoError(t, first.Acquire(t.Context(), 600), "a run that outlived its request")
		assert.Equal(t, newTally(), b.used)
	})
}
