package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"modernc.org/sqlite"

	"sandbox/core"
)

// Bounds on one owner's artifacts.
const (
	maxArtifacts     = 10_000
	maxArtifactBytes = 256 * core.MiB
	maxTitle         = 200
	maxLabel         = 40
)

// SQLite's own lower() knows only ASCII.
func init() {
	sqlite.MustRegisterDeterministicScalarFunction("fold", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		text, _ := args[0].(string)
		return strings.ToLower(text), nil
	})
}

type artifacts struct{ *Store }

// Artifacts gives the store's artifacts.
func (s *Store) Artifacts() core.Artifacts { return artifacts{s} }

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
	err := s.write(ctx, func(tx *sql.Tx) error { return save(tx, owner, &a) })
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
	err = s.read(ctx, func(db *sql.DB) error {
		a, err = scanArtifact(db.QueryRowContext(ctx, selectArtifact, id, ownerKey(owner)))
		return noArtifact(id, err)
	})
	return a, err
}

func (s artifacts) List(ctx context.Context, owner core.Caller, q core.ArtifactQuery) (page []core.Artifact, total int, err error) {
	// instr takes its text as it is, where LIKE would take % and _ for wildcards.
	const matching = ` FROM artifacts WHERE owner = ?1 AND ?2 IN ('', type) AND ?3 IN ('', language)
		AND (?4 = '' OR instr(fold(title), ?4) OR instr(fold(content), ?4))`
	args := []any{ownerKey(owner), strings.ToLower(q.Type), strings.ToLower(q.Language), strings.ToLower(q.Search)}
	if q.Limit <= 0 {
		q.Limit = maxArtifacts
	}
	err = s.read(ctx, func(db *sql.DB) error {
		if err := db.QueryRowContext(ctx, "SELECT count(*)"+matching, args...).Scan(&total); err != nil {
			return err
		}
		page, err = queryAll(ctx, db, scanArtifact, "SELECT "+artifactColumns+", ''"+matching+" ORDER BY updated DESC LIMIT ?5 OFFSET ?6", append(args, q.Limit, q.Offset)...)
		return err
	})
	return page, total, err
}

func (s artifacts) Update(ctx context.Context, owner core.Caller, id string, change func(*core.Artifact) error) (a core.Artifact, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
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
	return s.write(ctx, func(tx *sql.Tx) error {
		return noArtifact(id, tx.QueryRow("DELETE FROM artifacts WHERE id = ? AND owner = ? RETURNING id", id, ownerKey(owner)).Scan(new(string)))
	})
}
