package runs

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// callerOf reads a letter for the app and a digit for its end user.
func callerOf(name string) core.SessionID {
	return core.SessionID{Owner: core.Caller{Name: name[:1], User: name[1:]}}
}

// served has the callers join a queue with one slot, and gives the order in which they get it.
func served(depth int, arrivals string) string {
	q := newQueue(Limits{Slots: 1, Queue: depth})
	var tickets []*ticket
	for name := range strings.FieldsSeq(arrivals) {
		if t, err := q.join(callerOf(name), toRun); err == nil {
			tickets = append(tickets, t)
		}
	}
	var order []string
	for q.running > 0 {
		t := tickets[slices.IndexFunc(tickets, func(t *ticket) bool { return t.running })]
		order = append(order, t.session.Owner.Name+t.session.Owner.User)
		t.leave()
	}
	return strings.Join(order, " ")
}

func TestAppsAndThenUsersTakeTurns(t *testing.T) {
	assert.Equal(t, "a1 a1 b1 a2 b1 a1 a2 a1", served(10, "a1 a1 a1 a1 a2 a2 b1 b1"))
}

func TestAFullQueueTurnsAwayWhoeverHasTheMost(t *testing.T) {
	assert.Equal(t, "a1 a1 a1 a1", served(3, "a1 a1 a1 a1 a1 a1"))
	assert.Equal(t, "a1 a1 b1 a2", served(3, "a1 a1 a1 a1 b1 a2"))
	assert.Equal(t, "a1 a1 b1", served(2, "a1 a1 b1 c1"), "nobody loses their only place")
}

func TestTheQueueKeepsItsBoundsAndForgetsAll(t *testing.T) {
	random, q := rand.New(rand.NewPCG(1, 2)), newQueue(Limits{Slots: 3, Queue: 5})
	var tickets []*ticket
	for range 5000 {
		if i := random.IntN(20); i < len(tickets) {
			tickets[i].leave()
			tickets[i].leave()
			tickets = slices.Delete(tickets, i, i+1)
		} else if joined, err := q.join(callerOf([]string{"a1", "a2", "b1", "c1"}[random.IntN(4)]), toRun); err == nil {
			tickets = append(tickets, joined)
		}
		running, waiting := q.load()
		require.True(t, running == 3 && waiting <= 5 || running < 3 && waiting == 0, "%d run and %d wait", running, waiting)
	}
	for _, joined := range tickets {
		joined.leave()
	}
	assert.Zero(t, q.running+len(q.waiting)+len(q.apps)+len(q.users))
}
