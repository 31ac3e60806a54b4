package runs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCasesUseSpareSlotsAndGiveThemBack(t *testing.T) {
	q := newQueue(Limits{Slots: 2, Queue: 1})
	join := func(name string) *ticket {
		joined, err := q.join(callerOf(name), toRun)
		require.NoError(t, err)
		return joined
	}
	call := join("a1")
	first, second, third := call.addCase(), call.addCase(), call.addCase()
	assert.Equal(t, []bool{false, true, true, false}, []bool{call.running, first.running, second.running, third.running})

	later := join("a1") // the waiting case takes no place in the queue
	first.leave()
	assert.True(t, later.running, "a call with a case running waits for one that has nothing")
	last := join("a1")
	second.leave()
	assert.True(t, third.running && !last.running, "a call that has begun goes on before a new one begins")

	fourth := call.addCase()
	last.leave()
	neighbour := join("b1")
	third.leave()
	assert.True(t, neighbour.running && !fourth.running, "another caller waits for one case at most")

	for _, left := range []*ticket{call, later, neighbour, fourth} {
		left.leave()
	}
	assert.Zero(t, q.running+len(q.waiting)+len(q.apps)+len(q.users)+len(q.sessions))
}
