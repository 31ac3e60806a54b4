package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"sandbox/core"
)

// maxPending bounds the approvals that one caller can have a person face.
const maxPending = 200

type approvals struct{ *Store }

// Approvals gives the store's approvals.
func (s *Store) Approvals() core.Approvals { return approvals{s} }

func scanApproval(row scanner) (core.Approval, error) {
	var stored, a core.Approval
	var text []byte
	if err := row.Scan(&stored.Binding, &stored.State, &stored.DecidedBy, &text); err != nil {
		return a, err
	}
	err := json.Unmarshal(text, &a)
	a.Binding, a.State, a.DecidedBy = stored.Binding, stored.State, stored.DecidedBy
	return a, err
}

const selectWhole = "SELECT binding, state, decided_by, iif(whole = '', summary, whole) FROM approvals "

func (s approvals) Open(ctx context.Context, approval core.Approval) (open core.Approval, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.Exec("DELETE FROM approvals WHERE expires <= ?", time.Now().UnixNano()); err != nil {
			return err
		}
		open, err = scanApproval(tx.QueryRow(selectWhole+"WHERE binding = ? AND state != 'used'", approval.Binding))
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		caller := ownerKey(core.Caller{Frontend: approval.Caller.Frontend, Name: approval.Caller.Name})
		var pending int
		if err := tx.QueryRow("SELECT count(*) FROM approvals WHERE caller = ? AND state = 'pending'", caller).Scan(&pending); err != nil {
			return err
		}
		if pending >= maxPending {
			return core.Errorf(core.ErrBusy, "%d of your runs wait for approval already: have those decided first", pending)
		}
		summary := approval
		summary.Code, summary.Stdin, summary.Files, summary.Args = "", nil, nil, nil
		open = approval
		_, err := tx.Exec("INSERT INTO approvals (id, binding, state, caller, expires, summary, whole) VALUES (?, ?, ?, ?, ?, ?, ?)",
			approval.ID, approval.Binding, approval.State, caller, approval.Expires.UnixNano(), toJSON(summary), toJSON(approval))
		return err
	})
	return open, err
}

func (s approvals) Get(ctx context.Context, id string) (approval core.Approval, err error) {
	err = s.read(ctx, func(db *sql.DB) error {
		approval, err = scanApproval(db.QueryRowContext(ctx, selectWhole+"WHERE id = ? AND expires > ?", id, time.Now().UnixNano()))
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = core.Errorf(core.ErrNotFound, "there is no approval %.40q: check the id, or if it has expired send the request again", id)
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

func (s approvals) Pending(ctx context.Context) (pending []core.Approval, err error) {
	err = s.read(ctx, func(db *sql.DB) error {
		pending, err = queryAll(ctx, db, scanApproval,
			"SELECT binding, state, decided_by, summary FROM approvals WHERE state = 'pending' AND expires > ? ORDER BY rowid", time.Now().UnixNano())
		return err
	})
	return pending, err
}

func (s approvals) Move(ctx context.Context, id string, from, to core.ApprovalState, decidedBy string) (moved bool, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		moved, err = changed(tx.Exec("UPDATE approvals SET state = ?1, decided_by = ?2, whole = iif(?1 = 'used', '', whole) WHERE id = ?3 AND state = ?4 AND expires > ?5",
			to, decidedBy, id, from, time.Now().UnixNano()))
		return err
	})
	return moved && err == nil, err
}
