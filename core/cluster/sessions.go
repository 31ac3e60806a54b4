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

// pin says which worker holds a session. Its files and variables are there alone.
type pin struct {
	Worker  string
	Session core.SessionInfo
}

func ownerKey(owner core.Caller) string { return fmt.Sprintf("%.12x", sha256.Sum256(encode(owner))) }

func pinKey(id core.SessionID) string { return fmt.Sprintf("%s.%x", ownerKey(id.Owner), id.Name) }

// withPins gives do the bucket of pins.
func (f *Front) withPins(ctx context.Context, do func(context.Context, jetstream.KeyValue) error) (err error) {
	ctx, cancel := f.conn.within(ctx, lostAfter)
	defer cancel()
	f.mu.Lock()
	if expiry := f.limits().Expiry; f.pins == nil || expiry > f.pinsLast {
		f.pins, err = f.openPins(ctx, expiry)
		f.pinsLast = expiry
	}
	pins := f.pins
	f.mu.Unlock()
	if err == nil {
		err = do(ctx, pins)
	}
	if err == nil || errors.Is(err, core.ErrNotFound) {
		return err
	}
	f.mu.Lock()
	f.pins = nil // the server may have come back without it
	f.mu.Unlock()
	return f.conn.unavailable(err)
}

// openPins makes the bucket unless it is there, and has it keep a pin for at least expiry: a session that lost its pin
// would start again, empty.
func (f *Front) openPins(ctx context.Context, expiry time.Duration) (jetstream.KeyValue, error) {
	pins, err := f.conn.js.KeyValue(ctx, bucketName)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return f.conn.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucketName, TTL: expiry, MaxBytes: int64(64 * core.MiB)})
	}
	if err != nil {
		return nil, err
	}
	status, err := pins.Status(ctx)
	if err != nil {
		return nil, err
	}
	config := status.Config()
	if config.TTL == 0 || config.TTL >= expiry {
		return pins, nil
	}
	config.TTL = expiry
	return f.conn.js.UpdateKeyValue(ctx, config)
}

func (f *Front) findPin(ctx context.Context, id core.SessionID) (p pin, err error) {
	err = f.withPins(ctx, func(ctx context.Context, pins jetstream.KeyValue) error {
		entry, err := pins.Get(ctx, pinKey(id))
		if err == nil {
			err = json.Unmarshal(entry.Value(), &p)
		}
		if errors.Is(err, jetstream.ErrKeyNotFound) || (err == nil && time.Now().After(p.Session.Expires)) {
			return core.NoSession(id.Name)
		}
		return err
	})
	return p, err
}

func (f *Front) savePin(ctx context.Context, p pin) error {
	return f.withPins(context.WithoutCancel(ctx), func(ctx context.Context, pins jetstream.KeyValue) error {
		_, err := pins.Put(ctx, pinKey(p.Session.SessionID), encode(p))
		return err
	})
}

func (f *Front) dropPin(ctx context.Context, id core.SessionID) error {
	return f.withPins(context.WithoutCancel(ctx), func(ctx context.Context, pins jetstream.KeyValue) error { return pins.Delete(ctx, pinKey(id)) })
}

func (f *Front) listPins(ctx context.Context, keys string) (sessions []core.SessionInfo, err error) {
	err = f.withPins(ctx, func(ctx context.Context, pins jetstream.KeyValue) error {
		watcher, err := pins.Watch(ctx, keys, jetstream.IgnoreDeletes())
		if err != nil {
			return err
		}
		defer watcher.Stop() //nolint:errcheck // it ends with the context too
		for entry := range watcher.Updates() {
			if entry == nil {
				return nil // the end of what is there now
			}
			var p pin
			if json.Unmarshal(entry.Value(), &p) == nil && time.Now().Before(p.Session.Expires) {
				sessions = append(sessions, p.Session)
			}
		}
		return nats.ErrTimeout
	})
	slices.SortFunc(sessions, func(a, b core.SessionInfo) int { return b.LastUsed.Compare(a.LastUsed) })
	return sessions, err
}

// FindSession implements [core.Sessions].
func (f *Front) FindSession(ctx context.Context, id core.SessionID) (core.SessionInfo, error) {
	p, err := f.findPin(ctx, id)
	return p.Session, err
}

// ListSessions implements [core.Sessions].
func (f *Front) ListSessions(ctx context.Context) ([]core.SessionInfo, error) {
	return f.listPins(ctx, ">")
}

// CloseSession implements [core.Sessions]. What a lost worker holds of it expires there.
func (f *Front) CloseSession(ctx context.Context, id core.SessionID) error {
	done, err := f.turns.Wait(ctx, id)
	if err != nil {
		return err
	}
	defer done()
	p, err := f.findPin(ctx, id)
	if err != nil {
		return err
	}
	_, _ = f.conn.nats.Request(closeSubject+p.Worker, encode(id), lostAfter)
	return f.dropPin(ctx, id)
}

// executeInSession sends a session's first call to any worker, and the rest to that one.
func (f *Front) executeInSession(ctx context.Context, job core.Job, o order) (core.Outcome, error) {
	id := core.SessionID{Owner: job.Caller, Name: job.Session}
	done, err := f.turns.Wait(ctx, id)
	if err != nil {
		return core.Outcome{}, err
	}
	defer done()
	p, err := f.findPin(ctx, id)
	queue := workerRoute(p.Worker)
	if o.NewSession = errors.Is(err, core.ErrNotFound); o.NewSession {
		queue, err = o.Route, f.checkRoom(ctx, id.Owner)
	}
	if err != nil {
		return core.Outcome{}, err
	}
	r := f.newRun(job, o, queue)
	if o.NewSession {
		// The pin comes before the code runs, so that no session is ever on a worker unbeknown.
		r.claimed = func(worker string) error {
			now := time.Now()
			p = pin{worker, core.SessionInfo{SessionID: id, Environment: o.Environment, LastUsed: now, Expires: now.Add(f.limits().Expiry)}}
			return f.savePin(ctx, p)
		}
	}
	last, err := r.see(ctx)
	// The pin is right as it is. These only bring what it says of the session up to date.
	if last.Session != nil {
		_ = f.savePin(ctx, pin{p.Worker, *last.Session})
	} else if err == nil && o.NewSession {
		_ = f.dropPin(ctx, id)
	}
	return last.outcome(err)
}

func (f *Front) checkRoom(ctx context.Context, owner core.Caller) error {
	own, err := f.listPins(ctx, ownerKey(owner)+".*")
	if most := f.limits().Max; err == nil && len(own) >= most {
		return core.TooManySessions(most)
	}
	return err
}
