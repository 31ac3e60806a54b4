package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"sandbox/core"
)

type tokens struct{ *Store }

// Tokens gives the store's tokens.
func (s *Store) Tokens() core.Tokens { return tokens{s} }

const selectToken = "SELECT name, caller, roles, created FROM tokens "

func scanToken(row scanner) (t core.Token, err error) {
	var roles []byte
	var created int64
	if err := row.Scan(&t.Name, &t.Caller, &roles, &created); err != nil {
		return t, err
	}
	t.Created = time.Unix(0, created).UTC()
	err = json.Unmarshal(roles, &t.Roles)
	return t, err
}

func hashOf(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func (s tokens) Add(ctx context.Context, t core.Token) (string, error) {
	secret := "sbx_" + rand.Text()
	return secret, s.Import(ctx, t, secret)
}

func (s tokens) Import(ctx context.Context, t core.Token, secret string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		added, err := changed(tx.Exec("INSERT INTO tokens (name, hash, caller, roles, created) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
			t.Name, hashOf(secret), t.Caller, toJSON(t.Roles), time.Now().UnixNano()))
		if err == nil && !added {
			return core.Errorf(core.ErrConflict, "there is a token named %q already: revoke it, or pick another name", t.Name)
		}
		return err
	})
}

func (s tokens) Authenticate(ctx context.Context, secret string) (t core.Token, err error) {
	err = s.read(ctx, func(db *sql.DB) error {
		t, err = scanToken(db.QueryRowContext(ctx, selectToken+"WHERE hash = ?", hashOf(secret)))
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = core.Errorf(core.ErrNotFound, "the token is unknown or revoked: get another")
	}
	return t, err
}

func (s tokens) List(ctx context.Context) (all []core.Token, err error) {
	err = s.read(ctx, func(db *sql.DB) error {
		all, err = queryAll(ctx, db, scanToken, selectToken+"ORDER BY name")
		return err
	})
	return all, err
}

func (s tokens) Revoke(ctx context.Context, name string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		revoked, err := changed(tx.Exec("DELETE FROM tokens WHERE name = ?", name))
		if err == nil && !revoked {
			return core.Errorf(core.ErrNotFound, "there is no token named %q: list the tokens to find its name", name)
		}
		return err
	})
}
