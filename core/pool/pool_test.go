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

// factory counts the boxes that it has made and that are still open.
type factory struct{ made, open atomic.Int64 }

type box struct {
	factory *factory
	number  int64
	dead    bool
}

func (b *box) Alive() bool { return !b.dead }
func (b *box) Close()      { b.factory.open.Add(-1) }

func (f *factory) boot(context.Context) (*box, error) {
	time.Sleep(bootTime)
	f.open.Add(1)
	return &box{factory: f, number: f.made.Add(1)}, nil
}

// inPool runs a test on a fake clock, with a pool that has room for the given number of boxes.
func inPool(t *testing.T, room core.Size, test func(*testing.T, *Pool[*box], *factory)) {
	synctest.Test(t, func(t *testing.T) {
		p, f := New[*box](Options{Budget: func() core.Size { return room }, MaxPerKey: 4, Calm: time.Minute, Idle: time.Hour}), &factory{}
		test(t, p, f)
		p.Close()
		assert.Zero(t, f.open.Load(), "boxes left open")
	})
}

// use takes a box as a job does, and says how long that took.
func use(t *testing.T, p *Pool[*box], f *factory, key string) (number int64, waited time.Duration) {
	began := time.Now()
	b, err := p.Take(t.Context(), key, f.boot)
	require.NoError(t, err)
	b.Close()
	p.Refill(key, 1, f.boot)
	return b.number, time.Since(began)
}

func TestABoxServesOnceAndIsReplaced(t *testing.T) {
	inPool(t, 10, func(t *testing.T, p *Pool[*box], f *factory) {
		first, waited := use(t, p, f, "a")
		assert.Equal(t, bootTime, waited)
		time.Sleep(time.Second)
		second, waited := use(t, p, f, "a")
		assert.Zero(t, waited)
		assert.NotEqual(t, first, second)
		_, waited = use(t, p, f, "b")
		assert.Equal(t, bootTime, waited, "another key's box is of no use")
	})
}

func TestGrowsWithDemandThenDrains(t *testing.T) {
	inPool(t, 10, func(t *testing.T, p *Pool[*box], f *factory) {
		for range 50 {
			use(t, p, f, "a")
		}
		for _, stage := range []struct {
			after time.Duration
			open  int64
		}{{time.Second, 4}, {10 * time.Minute, 1}, {2 * time.Hour, 0}} {
			time.Sleep(stage.after)
			assert.Equal(t, stage.open, f.open.Load(), stage.after)
		}
	})
}

func TestKeepsToItsBudget(t *testing.T) {
	for _, room := range []core.Size{0, 3} {
		inPool(t, room, func(t *testing.T, p *Pool[*box], f *factory) {
			for _, key := range "aaaaaaaabbbbbbbbcde" {
				use(t, p, f, string(key))
			}
			time.Sleep(time.Second)
			assert.EqualValues(t, room, f.open.Load())
			_, waited := use(t, p, f, "e")
			assert.Equal(t, room > 0, waited == 0, "the latest key has a box if any has")
		})
	}
}

func TestPassesOverDeadAndFailedBoxes(t *testing.T) {
	inPool(t, 10, func(t *testing.T, p *Pool[*box], f *factory) {
		p.Expect("dead", func(ctx context.Context) (*box, error) {
			b, err := f.boot(ctx)
			b.dead = true
			return b, err
		})
		number, _ := use(t, p, f, "dead")
		assert.EqualValues(t, 2, number)

		fail := func(context.Context) (*box, error) { return nil, errors.New("broken") }
		p.Expect("failed", fail)
		use(t, p, f, "failed")
		_, err := p.Take(t.Context(), "own", fail)
		assert.EqualError(t, err, "broken")
	})
}

func TestABootOutlastsAnImpatientTaker(t *testing.T) {
	inPool(t, 0, func(t *testing.T, p *Pool[*box], f *factory) {
		ctx, cancel := context.WithTimeout(t.Context(), bootTime/2)
		defer cancel()
		_, err := p.Take(ctx, "a", f.boot)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		number, waited := use(t, p, f, "a")
		assert.EqualValues(t, 1, number)
		assert.Equal(t, bootTime/2, waited)
	})
}

func TestABootKnowsWhetherACallAwaitsIt(t *testing.T) {
	inPool(t, 10, func(t *testing.T, p *Pool[*box], f *factory) {
		var awaited []bool
		boot := func(ctx context.Context) (*box, error) {
			defer func() { awaited = append(awaited, p.Awaited("a")) }()
			return f.boot(ctx)
		}
		take := func() {
			b, err := p.Take(t.Context(), "a", boot)
			require.NoError(t, err)
			b.Close()
		}
		p.Expect("a", boot)
		time.Sleep(2 * bootTime)
		take()
		p.Refill("a", 1, boot)
		time.Sleep(2 * bootTime)
		take()
		p.Refill("a", 1, boot)
		take()
		assert.Equal(t, []bool{true, false, true}, awaited)
		take()
		take()
		assert.True(t, p.Awaited("a"), "between the calls of a burst")
		time.Sleep(overloadTime)
		assert.False(t, p.Awaited("a"))
	})
}
