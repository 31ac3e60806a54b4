package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sandbox/core"
)

// assignment says which worker has a session. The session's files and variables exist only there.
type assignment struct {
	Worker  string
	Session core.SessionInfo
}

func ownerKey(owner core.Caller) string { return fmt.Sprintf("%.12x", sha256.Sum256(encode(owner))) }

func assignmentKey(id core.SessionID) string {
	return fmt.Sprintf("%s.%x", ownerKey(id.Owner), id.Name)
}

// withAssignments calls do with the bucket of assignments.
func (d *Dispatcher) withAssignments(ctx context.Context, do func(context.Context, jetstream.KeyValue) error) (err error) {
	ctx, cancel := d.conn.within(ctx, lostAfter)
	defer cancel()
	d.mu.Lock()
	if expiry := d.limits().Expiry; d.assignments == nil || expiry > d.assignmentTTL {
		d.assignments, err = d.openAssignments(ctx, expiry)
		d.assignmentTTL = expiry
	}
	assignments := d.assignments
	d.mu.Unlock()
	if err == nil {
		err = do(ctx, assignments)
	}
	if err == nil || errors.Is(err, core.ErrNotFound) {
		return err
	}
	d.mu.Lock()
	d.assignments = nil // the server may have come back without it
	d.mu.Unlock()
	return d.conn.unavailable(err)
}

// openAssignments makes the bucket unless it is there, and has it keep an assignment for at least expiry: a session that lost its assignment
// would start again, empty.
func (d *Dispatcher) openAssignments(ctx context.Context, expiry time.Duration) (jetstream.KeyValue, error) {
	assignments, err := d.conn.js.KeyValue(ctx, bucketName)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return d.conn.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucketName, TTL: expiry, MaxBytes: int64(64 * core.MiB)})
	}
	if err != nil {
		return nil, err
	}
	status, err := assignments.Status(ctx)
	if err != nil {
		return nil, err
	}
	config := status.Config()
	if config.TTL == 0 || config.TTL >= expiry {
		return assignments, nil
	}
	config.TTL = expiry
	return d.conn.js.UpdateKeyValue(ctx, config)
}

func (d *Dispatcher) findAssignment(ctx context.Context, id core.SessionID) (a assignment, err error) {
	err = d.withAssignments(ctx, func(ctx context.Context, assignments jetstream.KeyValue) error {
		entry, err := assignments.Get(ctx, assignmentKey(id))
		if err == nil {
			err = json.Unmarshal(entry.Value(), &a)
		}
		if errors.Is(err, jetstream.ErrKeyNotFound) || (err == nil && time.Now().After(a.Session.Expires)) {
			return core.NoSession(id.Name)
		}
		return err
	})
	return a, err
}

func (d *Dispatcher) saveAssignment(ctx context.Context, a assignment) error {
	return d.withAssignments(context.WithoutCancel(ctx), func(ctx context.Context, assignments jetstream.KeyValue) error {
		_, err := assignments.Put(ctx, assignmentKey(a.Session.SessionID), encode(a))
		return err
	})
}

func (d *Dispatcher) dropAssignment(ctx context.Context, id core.SessionID) error {
	return d.withAssignments(context.WithoutCancel(ctx), func(ctx context.Context, assignments jetstream.KeyValue) error {
		return assignments.Delete(ctx, assignmentKey(id))
	})
}

func (d *Dispatcher) listAssignments(ctx context.Context, keys string) (sessions []core.SessionInfo, err error) {
	err = d.withAssignments(ctx, func(ctx context.Context, assignments jetstream.KeyValue) error {
		watcher, err := assignments.Watch(ctx, keys, jetstream.IgnoreDeletes())
		if err != nil {
			return err
		}
		defer watcher.Stop() //nolint:errcheck // it ends with the context too
		for entry := range watcher.Updates() {
			if entry == nil {
				return nil // the end of what is there now
			}
			var a assignment
			if json.Unmarshal(entry.Value(), &a) == nil && time.Now().Before(a.Session.Expires) {
				sessions = append(sessions, a.Session)
			}
		}
		return nats.ErrTimeout
	})
	slices.SortFunc(sessions, func(a, b core.SessionInfo) int { return b.LastUsed.Compare(a.LastUsed) })
	return sessions, err
}

// FindSession implements [core.Sessions].
func (d *Dispatcher) FindSession(ctx context.Context, id core.SessionID) (core.SessionInfo, error) {
	a, err := d.findAssignment(ctx, id)
	return a.Session, err
}

// ListSessions implements [core.Sessions].
func (d *Dispatcher) ListSessions(ctx context.Context) ([]core.SessionInfo, error) {
	return d.listAssignments(ctx, ">")
}

// ListSessionsOf returns one caller's sessions, the last used first, without reading those of other callers.
func (d *Dispatcher) ListSessionsOf(ctx context.Context, owner core.Caller) ([]core.SessionInfo, error) {
	return d.listAssignments(ctx, ownerKey(owner)+".*")
}

// CloseSession implements [core.Sessions]. If its worker is lost, the files there are left to expire.
func (d *Dispatcher) CloseSession(ctx context.Context, id core.SessionID) error {
	done, err := d.turns.Wait(ctx, id)
	if err != nil {
		return err
	}
	defer done()
	a, err := d.findAssignment(ctx, id)
	if err != nil {
		return err
	}
	_, _ = d.conn.nats.Request(closeSubject+a.Worker, encode(id), lostAfter)
	return d.dropAssignment(ctx, id)
}

// executeInSession sends a session's first call to any worker, and the rest to that one.
func (d *Dispatcher) executeInSession(ctx context.Context, job core.Job, o order) (core.Outcome, error) {
	id := core.SessionID{Owner: job.Caller, Name: job.Session}
	done, err := d.turns.Wait(ctx, id)
	if err != nil {
		return core.Outcome{}, notStarted(err)
	}
	defer done()
	a, err := d.findAssignment(ctx, id)
	queue := workerRoute(a.Worker)
	if o.NewSession = errors.Is(err, core.ErrNotFound); o.NewSession {
		queue, err = o.Route, d.checkSessionLimit(ctx, id.Owner)
	}
	if err != nil {
		return core.Outcome{}, notStarted(err)
	}
	r := d.newRun(job, o, queue)
	if o.NewSession {
		// The assignment is saved before the code runs, so that no worker has a session that the dispatcher can't find.
		r.claimed = func(worker string) error {
			now := time.Now()
			a = assignment{worker, core.SessionInfo{SessionID: id, Environment: o.Environment, LastUsed: now, Expires: now.Add(d.limits().Expiry)}}
			return d.saveAssignment(ctx, a)
		}
	}
	last, err := r.execute(ctx)
	// The assignment already names the right worker. These only update its description of the session.
	if last.Session != nil {
		_ = d.saveAssignment(ctx, assignment{a.Worker, *last.Session})
	} else if err == nil && o.NewSession {
		_ = d.dropAssignment(ctx, id)
	}
	return r.outcome(last, err)
}

func (d *Dispatcher) checkSessionLimit(ctx context.Context, owner core.Caller) error {
	own, err := d.ListSessionsOf(ctx, owner)
	if most := d.limits().Max; err == nil && len(own) >= most {
		return core.TooManySessions(most)
	}
	return err
}
