package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"sandbox/core"
)

const (
	// maxPending bounds the pending approvals of one end user, or of a caller that names none.
	maxPending = 200
	// maxPendingOfApp bounds those of all of a caller's end users.
	maxPendingOfApp = 5 * maxPending
	// keepEnded is how long after its expiry an approval can still be looked up.
	keepEnded = 24 * time.Hour
	// revisionAge is how old a reading of the revision may be. It makes many waiters cost as little as one.
	revisionAge = 50 * time.Millisecond
)

type approvals struct{ *Store }

var _ core.ApprovalStore = approvals{}

// Approvals gives the store's approvals, which implement [core.ApprovalStore] too.
func (s *Store) Approvals() core.Approvals { return approvals{s} }

const (
	approvalColumns = "SELECT binding, state, status, decided_by, last_change, token, waiter_process, "
	selectWhole     = approvalColumns + "iif(whole = '', summary, whole) FROM approvals "
	selectSummary   = approvalColumns + "summary FROM approvals "
	nextRevision    = "(SELECT coalesce(max(revision), 0) + 1 FROM approvals)"
	// unanswered are the approvals that have yet to answer a request.
	unanswered = "state IN ('pending', 'approved', 'denied')"
)

func (s approvals) scan(row scanner) (core.Approval, error) {
	var stored, a core.Approval
	var lastChange, text []byte
	var waiter string
	if err := row.Scan(&stored.Binding, &stored.State, &stored.Status, &stored.DecidedBy, &lastChange, &stored.Token, &waiter, &text); err != nil {
		return a, err
	}
	err := errors.Join(json.Unmarshal(text, &a), json.Unmarshal(lastChange, &a.LastChange))
	a.Binding, a.State, a.DecidedBy, a.Token = stored.Binding, stored.State, stored.DecidedBy, stored.Token
	a.Status, a.Waiting = cmp.Or(stored.Status, stored.State), s.waiters.alive(waiter)
	return a, err
}

func insertApproval(tx *sql.Tx, approval core.Approval) error {
	app, now := ownerKey(core.Caller{Frontend: approval.Caller.Frontend, Name: approval.Caller.Name}), time.Now()
	var ofApp, ofUser int
	if err := tx.QueryRow(`SELECT count(*), count(*) FILTER (WHERE coalesce(summary ->> '$.caller.user', '') = ?)
		FROM approvals WHERE state = 'pending' AND caller = ? AND expires > ?`, approval.Caller.User, app, now.UnixNano()).Scan(&ofApp, &ofUser); err != nil {
		return err
	}
	if ofUser >= maxPending || ofApp >= maxPendingOfApp {
		return core.Errorf(core.ErrBusy, "too many of your runs wait for approval already: have those decided first")
	}
	summary := approval
	summary.Code, summary.Stdin, summary.Files, summary.Args, summary.Env, summary.Cases = "", nil, nil, nil, nil, nil
	if _, err := tx.Exec("INSERT INTO approvals (id, binding, state, caller, expires, summary, whole, revision) VALUES (?, ?, ?, ?, ?, ?, ?, "+nextRevision+")",
		approval.ID, approval.Binding, approval.State, app, approval.Expires.UnixNano(), toJSON(summary), toJSON(approval)); err != nil {
		return err
	}
	// One that is pending or approved stays until its expiry has been recorded.
	_, err := tx.Exec("DELETE FROM approvals WHERE expires < ? AND state NOT IN ('pending', 'approved')", now.Add(-keepEnded).UnixNano())
	return err
}

func (s approvals) Open(ctx context.Context, approval core.Approval) (open core.Approval, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		open, err = s.scan(tx.QueryRow(selectWhole+"WHERE binding = ? AND expires > ? AND "+unanswered, approval.Binding, time.Now().UnixNano()))
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		open = approval
		return insertApproval(tx, approval)
	})
	return open, err
}

func (s approvals) Claim(ctx context.Context, fresh core.Approval, choice core.ClaimChoice, accept func(core.Approval) error) (claimed core.Approval, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		id, err := s.unclaimed(ctx, tx, fresh, choice)
		if err == nil && id == "" {
			id, err = fresh.ID, insertApproval(tx, fresh)
		}
		if err != nil {
			return err
		}
		self, err := s.waiters.self()
		if err != nil {
			return err
		}
		if _, err := tx.Exec("UPDATE approvals SET waiter_process = ?, waiter_run = ?, token = ?, revision = "+nextRevision+" WHERE id = ?",
			self, fresh.RunID, fresh.Token, id); err != nil {
			return err
		}
		if claimed, err = s.scan(tx.QueryRow(selectWhole+"WHERE id = ?", id)); err != nil {
			return err
		}
		return accept(claimed)
	})
	return claimed, err
}

// unclaimed finds an approval that a request may take: the preferred one, else a decided one, else the oldest.
func (s approvals) unclaimed(ctx context.Context, tx *sql.Tx, fresh core.Approval, choice core.ClaimChoice) (string, error) {
	type candidate struct{ id, process, run string }
	all, err := queryAll(ctx, tx, func(row scanner) (c candidate, err error) {
		err = row.Scan(&c.id, &c.process, &c.run)
		return c, err
	}, "SELECT id, waiter_process, waiter_run FROM approvals WHERE binding = ?1 AND expires > ?2 AND "+unanswered+
		" AND (id = ?3 OR state != 'pending' OR NOT ?4) ORDER BY id != ?3, state = 'pending', rowid",
		fresh.Binding, time.Now().UnixNano(), choice.Preferred, choice.OnlyDecided)
	if i := slices.IndexFunc(all, func(c candidate) bool { return c.run == fresh.RunID || !s.waiters.alive(c.process) }); i >= 0 {
		return all[i].id, nil
	}
	return "", err
}

func (s approvals) Release(ctx context.Context, id, runID string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE approvals SET waiter_process = '', waiter_run = '', revision = "+nextRevision+" WHERE id = ? AND waiter_run = ?", id, runID)
		return err
	})
}

func (s approvals) Find(ctx context.Context, id string) (approval core.Approval, err error) {
	err = s.read(ctx, func(db *sql.DB) error {
		approval, err = s.scan(db.QueryRowContext(ctx, selectWhole+"WHERE id = ?", id))
		return err
	})
	return approval, noApproval(id, err)
}

func noApproval(id string, err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return core.NoApproval(id)
	}
	return err
}

func (s approvals) Get(ctx context.Context, id string) (core.Approval, error) {
	approval, err := s.Find(ctx, id)
	if err == nil && !time.Now().Before(approval.Expires) {
		return core.Approval{}, core.NoApproval(id)
	}
	return approval, err
}

func (s approvals) State(ctx context.Context, id string) (state core.ApprovalState, err error) {
	err = s.read(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT state FROM approvals WHERE id = ? AND expires > ?", id, time.Now().UnixNano()).Scan(&state)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return core.ApprovalExpired, nil
	}
	return state, err
}

func (s approvals) list(ctx context.Context, where string, args ...any) (found []core.Approval, err error) {
	err = s.read(ctx, func(db *sql.DB) error {
		found, err = queryAll(ctx, db, s.scan, selectSummary+where+" ORDER BY rowid", args...)
		return err
	})
	return found, err
}

func (s approvals) Pending(ctx context.Context) ([]core.Approval, error) {
	return s.list(ctx, "WHERE state = 'pending' AND expires > ?", time.Now().UnixNano())
}

func (s approvals) Unsettled(ctx context.Context) ([]core.Approval, error) {
	return s.list(ctx, "WHERE state IN ('pending', 'approved')")
}

func (s approvals) Update(ctx context.Context, id string, change func(*core.Approval) error) (a core.Approval, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		if a, err = s.scan(tx.QueryRow(selectWhole+"WHERE id = ?", id)); err != nil {
			return err
		}
		if err := change(&a); err != nil {
			return err
		}
		// The code and its input are dropped once they can answer no request.
		_, err := tx.Exec("UPDATE approvals SET state = ?1, status = ?2, decided_by = ?3, last_change = ?4, whole = iif(?1 IN ('used', 'expired'), '', ?6), "+
			"summary = iif(?1 IN ('used', 'expired'), json_remove(summary, '$.excerpt'), summary), revision = "+
			nextRevision+" WHERE id = ?5", a.State, a.Status, a.DecidedBy, toJSON(a.LastChange), id, toJSON(a))
		return err
	})
	return a, noApproval(id, err)
}

func (s approvals) Move(ctx context.Context, id string, from, to core.ApprovalState, decidedBy string) (bool, error) {
	_, err := s.Update(ctx, id, func(a *core.Approval) error {
		if a.State != from || !time.Now().Before(a.Expires) {
			return core.ErrNotFound
		}
		a.State, a.Status, a.DecidedBy = to, to, decidedBy
		return nil
	})
	if errors.Is(err, core.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// revisionCache is the last reading of the approvals' revision.
type revisionCache struct {
	mu    sync.Mutex
	value int64
	at    time.Time
}

func (s approvals) Revision(ctx context.Context) (int64, error) {
	cache := &s.revision
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Since(cache.at) < revisionAge {
		return cache.value, nil
	}
	err := s.read(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT "+nextRevision).Scan(&cache.value)
	})
	if err == nil {
		cache.at = time.Now()
	}
	return cache.value, err
}
