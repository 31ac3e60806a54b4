package pool

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

const bootTime = 10 * time.Millisecond

// yard counts the boxes that it has made and that are still open.
type yard struct{ made, open atomic.Int64 }

type box struct {
	yard   *yard
	number int64
	dead   bool
}

func (b *box) Alive() bool { return !b.dead }
func (b *box) Close()      { b.yard.open.Add(-1) }

func (y *yard) boot(context.Context) (*box, error) {
	time.Sleep(bootTime)
	y.open.Add(1)
	return &box{yard: y, number: y.made.Add(1)}, nil
}

// inPool runs a test on a fake clock, with a pool that has room for the given number of boxes.
func inPool(t *testing.T, room core.Size, test func(*testing.T, *Pool[*box], *yard)) {
	synctest.Test(t, func(t *testing.T) {
		p, y := New[*box](Options{Budget: func() core.Size { return room }, MaxPerKey: 4, Calm: time.Minute, Idle: time.Hour}), &yard{}
		test(t, p, y)
		p.Close()
		assert.Zero(t, y.open.Load(), "boxes left open")
	})
}

// use takes a box as a job does, and says how long that took.
func use(t *testing.T, p *Pool[*box], y *yard, key string) (number int64, waited time.Duration) {
	began := time.Now()
	b, err := p.Take(t.Context(), key, y.boot)
	require.NoError(t, err)
	b.Close()
	p.Refill(key, 1, y.boot)
	return b.number, time.Since(began)
}

func TestABoxServesOnceAndIsReplaced(t *testing.T) {
	inPool(t, 10, func(t *testing.T, p *Pool[*box], y *yard) {
		first, waited := use(t, p, y, "a")
		assert.Equal(t, bootTime, waited)
		time.Sleep(time.Second)
		second, waited := use(t, p, y, "a")
		assert.Zero(t, waited)
		assert.NotEqual(t, first, second)
		_, waited = use(t, p, y, "b")
		assert.Equal(t, bootTime, waited, "another key's box is of no use")
	})
}

func TestGrowsWithDemandThenDrains(t *testing.T) {
	inPool(t, 10, func(t *testing.T, p *Pool[*box], y *yard) {
		for range 50 {
			use(t, p, y, "a")
		}
		for _, stage := range []struct {
			after time.Duration
			open  int64
		}{{time.Second, 4}, {10 * time.Minute, 1}, {2 * time.Hour, 0}} {
			time.Sleep(stage.after)
			assert.Equal(t, stage.open, y.open.Load(), stage.after)
		}
	})
}

func TestKeepsToItsBudget(t *testing.T) {
	for _, room := range []core.Size{0, 3} {
		inPool(t, room, func(t *testing.T, p *Pool[*box], y *yard) {
			for _, key := range "aaaaaaaabbbbbbbbcde" {
				use(t, p, y, string(key))
			}
			time.Sleep(time.Second)
			assert.EqualValues(t, room, y.open.Load())
			_, waited := use(t, p, y, "e")
			assert.Equal(t, room > 0, waited == 0, "the latest key has a box if any has")
		})
	}
}

func TestPassesOverDeadAndFailedBoxes(t *testing.T) {
	inPool(t, 10, func(t *testing.T, p *Pool[*box], y *yard) {
		p.Expect("dead", func(ctx context.Context) (*box, error) {
			b, err := y.boot(ctx)
			b.dead = true
			return b, err
		})
		number, _ := use(t, p, y, "dead")
		assert.EqualValues(t, 2, number)

		fail := func(context.Context) (*box, error) { return nil, errors.New("broken") }
		p.Expect("failed", fail)
		use(t, p, y, "failed")
		_, err := p.Take(t.Context(), "own", fail)
		assert.EqualError(t, err, "broken")
	})
}

func TestABootOutlastsAnImpatientTaker(t *testing.T) {
	inPool(t, 0, func(t *testing.T, p *Pool[*box], y *yard) {
		ctx, cancel := context.WithTimeout(t.Context(), bootTime/2)
		defer cancel()
		_, err := p.Take(ctx, "a", y.boot)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		number, waited := use(t, p, y, "a")
		assert.EqualValues(t, 1, number)
		assert.Equal(t, bootTime/2, waited)
	})
}
