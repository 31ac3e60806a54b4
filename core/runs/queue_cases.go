package runs

import (
	"context"
	"slices"

	"sandbox/core"
)

var _ core.CaseTicket = (*lifecycle)(nil)

// CaseSlot implements [core.CaseTicket].
func (l *lifecycle) CaseSlot(ctx context.Context) (release func(), err error) {
	t := l.ticket.addCase()
	waited, err := t.wait(ctx)
	if err == nil && waited {
		err = l.client.Verify(ctx)
	}
	return t.leave, err
}

// addCase queues one of a call's cases. The call was admitted, so its cases are never turned away.
func (t *ticket) addCase() *ticket {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.vacate(t)
	one := &ticket{queue: q, session: core.SessionID{Owner: t.session.Owner}, approved: true, call: t}
	t.cases = append(t.cases, one)
	q.enqueue(one)
	return one
}

// dropCases ends a ticket's ties: those of a case to its call, and those of a call to its cases.
func (q *queue) dropCases(t *ticket) {
	if t.call != nil {
		t.call.cases = slices.DeleteFunc(t.call.cases, func(other *ticket) bool { return other == t })
	}
	for _, one := range t.cases {
		q.vacate(one)
	}
	t.cases = nil
}

// isExtra is true for a case whose call has another one running.
func (t *ticket) isExtra() bool { return t.call != nil && len(t.call.cases) > 1 }

// rank orders one end user's tickets. A call that has begun its cases goes on before a new call begins, but runs more than
// one at a time only on slots that no other call wants.
func (t *ticket) rank() int {
	switch {
	case t.isExtra():
		return 1
	case t.call != nil:
		return -1
	}
	return 0
}

// callsWaiting counts the calls that have no slot at all.
func (q *queue) callsWaiting() (n int) {
	for _, t := range q.waiting {
		if !t.isExtra() {
			n++
		}
	}
	return n
}
