package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"sandbox/core"
	"sandbox/core/internal/fairshare"
)

// submissionLimits bound the open submissions, by refusing more, and the others, by deleting the oldest.
type submissionLimits struct {
	open, closed quota
	age          time.Duration
}

// quota bounds the number and the size of one app's submissions, and the size of all apps' together.
type quota struct {
	count       int
	size, total core.Size
}

type submissions struct {
	*Store
	limits submissionLimits
}

// Submissions gives the store's submissions.
func (s *Store) Submissions() core.Submissions {
	return submissions{s, submissionLimits{
		open:   quota{count: core.MaxOpenSubmissions, size: 256 * core.MiB, total: core.GiB},
		closed: quota{count: 100_000, size: 512 * core.MiB, total: core.GiB},
		age:    7 * 24 * time.Hour,
	}}
}

// deleteOverQuota takes a quota, and deletes the oldest closed submission of an app that is over it. Past the total,
// that is the app with the most.
const deleteOverQuota = `DELETE FROM submissions WHERE rowid = (
	SELECT rowid FROM submissions WHERE process IS NULL AND app = (
		SELECT app FROM submission_usage
		WHERE NOT open AND count > 0 AND (count > ? OR size > ? OR (SELECT sum(size) FROM submission_usage WHERE NOT open) > ?)
		ORDER BY size DESC LIMIT 1
	) ORDER BY finished LIMIT 1)`

func (s submissions) Add(ctx context.Context, all []core.Submission) error {
	if len(all) == 0 {
		return nil
	}
	app := ownerKey(fairshare.App(all[0].Owner))
	return s.write(ctx, func(tx *sql.Tx) error {
		process, err := s.waiters.self()
		if err != nil {
			return err
		}
		for _, one := range all {
			_, err := tx.Exec("INSERT INTO submissions (id, owner, app, token, process, notify, size, created, request) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
				one.ID, toJSON(one.Owner), app, toJSON(one.Token), process, one.Notify, len(one.Request), one.Created.UnixNano(), one.Request)
			if err != nil {
				return err
			}
		}
		var full bool
		most := s.limits.open
		err = tx.QueryRow("SELECT count > ? OR size > ? OR (SELECT sum(size) FROM submission_usage WHERE open) > ? FROM submission_usage WHERE app = ? AND open",
			most.count, most.size, most.total, app).Scan(&full)
		if full {
			return core.Errorf(core.ErrBusy, "too many submissions are waiting, of the %d and %s that a caller may have: try again once some have finished", most.count, most.size)
		}
		return err
	})
}

func (s submissions) Get(ctx context.Context, owner core.Caller, id string, withRequest bool) (core.Submission, error) {
	one := core.Submission{ID: id, Owner: owner}
	var token []byte
	var created int64
	var finished sql.NullInt64
	err := s.readBulky(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT token, notify, created, finished, result, iif(?, request, NULL) FROM submissions WHERE id = ? AND owner = ?",
			withRequest, id, toJSON(owner)).Scan(&token, &one.Notify, &created, &finished, &one.Result, &one.Request)
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = core.Errorf(core.ErrNotFound, "there is no submission %.40q: check its token; a finished one is kept for at most %.0f days", id, s.limits.age.Hours()/24)
	}
	if err != nil {
		return core.Submission{}, err
	}
	if one.Created = time.Unix(0, created).UTC(); finished.Valid {
		one.Finished = time.Unix(0, finished.Int64).UTC()
	}
	err = json.Unmarshal(token, &one.Token)
	return one, err
}

func (s submissions) Update(ctx context.Context, one core.Submission) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE submissions SET result = ?1, finished = ?2, notify = ?3, process = iif(?3, process, NULL), size = length(request) + length(?1) WHERE id = ?4",
			one.Result, one.Finished.UnixNano(), one.Notify, one.ID)
		for most, deleted := s.limits.closed, true; deleted && err == nil; {
			deleted, err = changed(tx.Exec(deleteOverQuota, most.count, most.size, most.total))
		}
		return err
	})
}

func (s submissions) Adopt(ctx context.Context) (adopted []core.Submission, err error) {
	// There is rarely anything to adopt, and looking needs no write.
	var ended []string
	if err = s.read(ctx, func(db *sql.DB) (err error) {
		ended, err = s.endedProcesses(ctx, db)
		return err
	}); err != nil || len(ended) == 0 {
		return nil, err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		process, err := s.waiters.self()
		if err != nil {
			return err
		}
		const orphaned = "process IN (SELECT value FROM json_each(?))"
		if adopted, err = queryAll(ctx, tx, scanOwnedID, "SELECT id, owner FROM submissions WHERE "+orphaned+" ORDER BY rowid", toJSON(ended)); err == nil {
			_, err = tx.Exec("UPDATE submissions SET process = ? WHERE "+orphaned, process, toJSON(ended))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return adopted, nil
}

func (s submissions) endedProcesses(ctx context.Context, db querier) ([]string, error) {
	processes, err := queryAll(ctx, db, scanText, "SELECT DISTINCT process FROM submissions WHERE process IS NOT NULL")
	return slices.DeleteFunc(processes, s.waiters.alive), err
}

func scanText(row scanner) (text string, err error) {
	err = row.Scan(&text)
	return text, err
}

func scanOwnedID(row scanner) (one core.Submission, err error) {
	var owner []byte
	if err = row.Scan(&one.ID, &owner); err == nil {
		err = json.Unmarshal(owner, &one.Owner)
	}
	return one, err
}

func (s submissions) Expire(ctx context.Context) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec("DELETE FROM submissions WHERE process IS NULL AND app IN (SELECT app FROM submission_usage) AND finished < ?",
			time.Now().Add(-s.limits.age).UnixNano())
		return err
	})
}
