// Package runs is the lifecycle that every front end shares. It queues calls fairly and in order, keeps each run's state
// and output, publishes their changes, and shows each caller only what is its own.
//
// A front end gets a [Client] from a [Manager]: [Manager.Local] for the machine's own user, or [Manager.Authenticate]
// for the holder of a token.
package runs

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"sandbox/core"
	"sandbox/core/turns"
)

// maxWaitingChecks bounds the checks that wait for their turn.
const maxWaitingChecks = 256

// Options configure a [Manager]. Service and Limits are required, and Tokens and Artifacts for remote clients.
type Options struct {
	Service   core.Service
	Limits    Limits
	Tokens    core.Tokens
	Artifacts core.Artifacts
	// AdminSecret, if set, is the secret of [core.AdminToken], beside those in Tokens.
	AdminSecret string
	// Ran, if set, hears how each call that reached the service ended.
	Ran func(core.Result, error)
}

// Manager is safe for concurrent use. It starts no goroutine until it has work.
type Manager struct {
	options Options
	// Checks are queued apart from runs, so that a full queue does not delay a confirmation dialog.
	slots, checks *queue
	registry      *registry
	events        *hub
	pending       *pendingWatch
	// patient orders the submissions that wait for room in the queue.
	patient turns.Queues[core.Caller]
	// hasAwake is set once a front end has asked for awake sessions. Any other server leaves the stored ones alone.
	hasAwake atomic.Bool
}

// New makes a manager.
func New(o Options) *Manager {
	cpus := runtime.GOMAXPROCS(0)
	return &Manager{
		options: o, slots: newQueue(o.Limits), checks: newQueue(Limits{Slots: cpus, Reserve: 2, Queue: max(maxWaitingChecks, o.Limits.Queue)}),
		registry: newRegistry(), events: newHub(), pending: newPendingWatch(o.Service),
	}
}

// Load counts the runs that have a slot, and those that wait for one or for their session.
func (m *Manager) Load() (running, waiting int) { return m.slots.load() }

// Maintain drops old runs, has expired approvals recorded and kills the awake sessions of revoked tokens, until ctx ends.
// A server calls it in a goroutine.
func (m *Manager) Maintain(ctx context.Context) {
	for sweep, revoke := time.Tick(time.Minute), time.Tick(revokeInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-revoke:
			m.killRevoked(ctx)
		case <-sweep:
			m.registry.sweep()
			_, _ = m.options.Service.PendingApprovals(ctx) // listing records expiries, and the next round tries again
		}
	}
}

// shutdown leaves approvals open, because they outlast the process.
var shutdown = core.Cancellation{Reason: "The server is shutting down: send the request again when it is back.", KeepApproval: true}

// Drain refuses new runs and ends those that wait for approval. It gives a channel that is closed once all runs have
// ended, and cancels those that outlast the grace period.
func (m *Manager) Drain(grace time.Duration) <-chan struct{} {
	m.registry.close()
	for _, r := range m.registry.matching(func(r *Run) bool { return r.Info().State == Pending }) {
		r.cancel(shutdown)
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		overdue := time.AfterFunc(grace, func() {
			for _, r := range m.registry.matching(func(*Run) bool { return true }) {
				r.cancel(shutdown)
			}
		})
		defer overdue.Stop()
		m.registry.live.Wait()
	}()
	return drained
}
