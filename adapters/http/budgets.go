package httpapi

import (
	"sandbox/core"
	"sandbox/core/runs"
)

// One end user may have half of each capacity, which is more than maxBody. See [runs.Budget].
const (
	bodyCapacity     = 224 * core.MiB
	responseCapacity = 256 * core.MiB
	// freeBytes of each body and each response are not counted, so that large ones can't shut out the usual ones.
	freeBytes = 64 * core.KiB
	// budgetWait leaves a request that has waited for room the time to send its body.
	budgetWait = bodyTimeout / 2
)

// budgets bound what callers can make the server keep: open requests, and the bytes of bodies and of unsent responses.
type budgets struct{ requests, bodies, responses *runs.Budget }

func newBudgets(connections int) budgets {
	return budgets{
		// The remaining connections are for requests whose token has not been checked yet, or that need none.
		requests: runs.NewBudget(connections * 3 / 4),
		bodies:   runs.NewBudget(int(bodyCapacity)), responses: runs.NewBudget(int(responseCapacity)),
	}
}

// responseCost is capped, so that any response fits once its caller has no other.
func responseCost(size int) int { return min(size-int(freeBytes), int(maxBody)) }

// waitForResponseMemory is for a result that must not be lost. Its run keeps its slot meanwhile, so a client that does
// not read slows itself down instead of filling the server's memory.
func (c *client) waitForResponseMemory(size int) {
	_ = c.response.Acquire(c.r.Context(), responseCost(size)) // it fails only once the client has gone
}

// reserveResponseMemory is for a response that the client can ask for again.
func (c *client) reserveResponseMemory(size int) error {
	if !c.response.TryAcquire(responseCost(size)) {
		return core.Errorf(core.ErrBusy, "too many large responses are waiting to be read: read or close yours, then try again")
	}
	return nil
}
