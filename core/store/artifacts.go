package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/base32"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"sandbox/core"
)

// Bounds on one owner's artifacts.
const (
	maxArtifacts     = 10_000
	maxArtifactBytes = 256 * core.MiB
	maxTitle         = 200
	maxLabel         = 40
)

type artifacts struct{ *Store }

// Artifacts gives the store's artifacts.
func (s *Store) Artifacts() core.Artifacts { return artifacts{s} }

// writeArtifacts lets each owner queue one write at a time, so that owners take turns.
func (s artifacts) writeArtifacts(ctx context.Context, owner core.Caller, do func(*sql.Tx) error) error {
	done, err := s.artifactWriters.Wait(ctx, owner)
	if err != nil {
		return err
	}
	defer done()
	return s.write(ctx, do)
}

const artifactColumns = "id, title, type, language, revision, created, updated"

func scanArtifact(row scanner) (a core.Artifact, err error) {
	var created, updated int64
	err = row.Scan(&a.ID, &a.Title, &a.Type, &a.Language, &a.Revision, &created, &updated, &a.Content)
	a.Created, a.Updated = time.Unix(0, created).UTC(), time.Unix(0, updated).UTC()
	return a, err
}

const selectArtifact = "SELECT " + artifactColumns + ", content FROM artifacts WHERE id = ? AND owner = ?"

func noArtifact(id string, err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return core.Errorf(core.ErrNotFound, "there is no artifact %.40q: list yours to find its id", id)
	}
	return err
}

func (s artifacts) Create(ctx context.Context, owner core.Caller, a core.Artifact) (core.Artifact, error) {
	a.ID, a.Revision, a.Created = core.NewID(), 1, time.Now().UTC()
	a.Updated = a.Created
	if a.IdempotencyKey != "" {
		// The owner is part of the id, so nobody can name another's artifact.
		digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", ownerKey(owner), a.IdempotencyKey))
		a.ID = strings.ToLower(base32.StdEncoding.EncodeToString(digest[:])[:len(a.ID)])
	}
	err := s.writeArtifacts(ctx, owner, func(tx *sql.Tx) error {
		earlier, err := scanArtifact(tx.QueryRow(selectArtifact, a.ID, ownerKey(owner)))
		if errors.Is(err, sql.ErrNoRows) {
			return save(tx, owner, &a)
		}
		a = earlier
		return err
	})
	return a, err
}

func save(tx *sql.Tx, owner core.Caller, a *core.Artifact) error {
	a.Type, a.Language = strings.ToLower(strings.TrimSpace(a.Type)), strings.ToLower(strings.TrimSpace(a.Language))
	switch {
	case strings.TrimSpace(a.Title) == "" || utf8.RuneCountInString(a.Title) > maxTitle:
		return core.Errorf(core.ErrBadRequest, "an artifact needs a title: give one of 1 to %d characters", maxTitle)
	case a.Type == "" || len(a.Type) > maxLabel || len(a.Language) > maxLabel:
		return core.Errorf(core.ErrBadRequest, "an artifact needs an artifact_type, such as code: give that and its language in at most %d characters each", maxLabel)
	case core.Size(len(a.Content)) > core.MaxCodeSize:
		return core.Errorf(core.ErrBadRequest, "the content is larger than the limit of %s: split it", core.MaxCodeSize)
	}
	var count int
	var size core.Size
	if err := tx.QueryRow("SELECT count(*), coalesce(sum(size), 0) FROM artifacts WHERE owner = ? AND id != ?", ownerKey(owner), a.ID).Scan(&count, &size); err != nil {
		return err
	}
	if count >= maxArtifacts || size+core.Size(len(a.Content)) > maxArtifactBytes {
		return core.Errorf(core.ErrBadRequest, "you may keep %d artifacts and %s in all: delete some", maxArtifacts, maxArtifactBytes)
	}
	_, err := tx.Exec("REPLACE INTO artifacts ("+artifactColumns+", content, owner, size) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		a.ID, a.Title, a.Type, a.Language, a.Revision, a.Created.UnixNano(), a.Updated.UnixNano(), a.Content, ownerKey(owner), len(a.Content))
	return err
}

func (s artifacts) Get(ctx context.Context, owner core.Caller, id string) (a core.Artifact, err error) {
	err = s.readBulky(ctx, func(db *sql.DB) error {
		a, err = scanArtifact(db.QueryRowContext(ctx, selectArtifact, id, ownerKey(owner)))
		return noArtifact(id, err)
	})
	return a, err
}

func (s artifacts) Update(ctx context.Context, owner core.Caller, id string, change func(*core.Artifact) error) (a core.Artifact, err error) {
	err = s.writeArtifacts(ctx, owner, func(tx *sql.Tx) error {
		old, err := scanArtifact(tx.QueryRow(selectArtifact, id, ownerKey(owner)))
		if err != nil {
			return noArtifact(id, err)
		}
		a = old
		if err := change(&a); err != nil {
			return err
		}
		a.ID, a.Revision, a.Created, a.Updated = old.ID, old.Revision+1, old.Created, time.Now().UTC()
		return save(tx, owner, &a)
	})
	return a, err
}

func (s artifacts) Delete(ctx context.Context, owner core.Caller, id string) error {
	return s.writeArtifacts(ctx, owner, func(tx *sql.Tx) error {
		return noArtifact(id, tx.QueryRow("DELETE FROM artifacts WHERE id = ? AND owner = ? RETURNING id", id, ownerKey(owner)).Scan(new(string)))
	})
}
