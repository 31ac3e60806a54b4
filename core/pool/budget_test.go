package pool

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestOneCallersKeysDoNotEvictAnothers(t *testing.T) {
	ann := core.Caller{Name: "app", User: "ann"}
	for name, neighbour := range map[string]func(int) core.Caller{
		"another end user": func(int) core.Caller { return core.Caller{Name: "app", User: "bob"} },
		"another app":      func(i int) core.Caller { return core.Caller{Name: "other", User: fmt.Sprint(i)} },
	} {
		// With little room the memory runs out first, and with much the keys do.
		for _, room := range []core.Size{3, 1000} {
			t.Run(fmt.Sprint(name, " ", int(room)), func(t *testing.T) {
				inPool(t, room, func(t *testing.T, p *Pool[*box], f *factory) {
					run := func(caller core.Caller, key string) time.Duration {
						time.Sleep(2 * bootTime)
						began := time.Now()
						b, err := p.For(caller).Take(t.Context(), key, f.boot)
						require.NoError(t, err)
						b.Close()
						p.For(caller).Refill(key, 1, f.boot)
						return time.Since(began)
					}
					run(ann, "own")
					run(ann, "shared")
					run(neighbour(0), "shared")
					for i := range 3 * maxKeys {
						run(neighbour(i), fmt.Sprint(i))
					}
					time.Sleep(2 * bootTime)
					assert.EqualValues(t, min(room, maxKeys), f.open.Load(), "the neighbour may use all the rest")
					assert.Zero(t, run(ann, "own"))
					assert.Zero(t, run(ann, "shared"))
				})
			})
		}
	}
}

func TestAnExpectedBoxStaysOnlyWithinTheBudget(t *testing.T) {
	for _, room := range []core.Size{0, 1} {
		inPool(t, room, func(t *testing.T, p *Pool[*box], f *factory) {
			p.Expect("a", f.boot)
			p.Expect("b", f.boot)
			time.Sleep(2 * reservationTime)
			assert.EqualValues(t, room, f.open.Load())
		})
	}
}
