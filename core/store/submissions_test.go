package store

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

var otherApp = core.Caller{Frontend: "http", Name: "other"}

func submission(id string, owner core.Caller, size int) []core.Submission {
	return []core.Submission{{ID: id, Owner: owner, Request: []byte(strings.Repeat("r", size)), Created: time.Now().UTC()}}
}

func finish(t *testing.T, s core.Submissions, id string, at time.Time) {
	t.Helper()
	require.NoError(t, s.Update(t.Context(), core.Submission{ID: id, Result: []byte("."), Finished: at}))
}

func storedIDs(t *testing.T, s *Store) (ids []string) {
	t.Helper()
	require.NoError(t, s.read(t.Context(), func(db *sql.DB) (err error) {
		var counted, stored string
		require.NoError(t, db.QueryRow("SELECT total(count) || ' ' || total(size) FROM submission_usage").Scan(&counted))
		require.NoError(t, db.QueryRow("SELECT total(1) || ' ' || total(length(request) + coalesce(length(result), 0)) FROM submissions").Scan(&stored))
		assert.Equal(t, stored, counted, "the usage is that of the rows")
		ids, err = queryAll(t.Context(), db, scanText, "SELECT id FROM submissions ORDER BY id")
		return err
	}))
	return ids
}

func TestEachEarlierDatabaseGainsSubmissionsAndKeepsItsRows(t *testing.T) {
	script := ""
	for version, name := range []string{"001_initial.sql", "002_approval_status.sql"} {
		step, err := migrations.ReadFile("migrations/" + name)
		require.NoError(t, err)
		script += string(step)
		path := filepath.Join(t.TempDir(), "sandbox.db")
		old, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		_, err = old.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", script, version+1))
		require.NoError(t, err)
		_, err = old.Exec(`INSERT INTO tokens VALUES ('web', ?, 'app', '["run"]', 1)`, hashOf("secret"))
		require.NoError(t, err)
		require.NoError(t, old.Close())

		s := openAt(t, path)
		token, err := s.Tokens().Authenticate(t.Context(), "secret")
		require.NoError(t, err)
		added := submission("a", alice, 3)
		added[0].Token = token
		require.NoError(t, s.Submissions().Add(t.Context(), added))
		got, err := s.Submissions().Get(t.Context(), alice, "a", true)
		require.NoError(t, err)
		assert.Equal(t, added[0], got)
		_, err = s.Submissions().Get(t.Context(), bob, "a", true)
		assert.ErrorIs(t, err, core.ErrNotFound)
	}
}

func TestOnlyTheOpenSubmissionsOfAProcessThatEndedAreAdopted(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
	first, second, third := openAt(t, path), openAt(t, path).Submissions(), openAt(t, path).Submissions()
	for _, id := range []string{"waiting", "finished", "to notify"} {
		require.NoError(t, first.Submissions().Add(ctx, submission(id, alice, 1)))
	}
	finish(t, first.Submissions(), "finished", time.Now())
	require.NoError(t, first.Submissions().Update(ctx, core.Submission{ID: "to notify", Result: []byte("."), Notify: true, Finished: time.Now()}))
	adopt := func(s core.Submissions) []core.Submission {
		adopted, err := s.Adopt(ctx)
		require.NoError(t, err)
		return adopted
	}

	assert.Empty(t, adopt(first.Submissions()))
	assert.Empty(t, adopt(second))
	require.NoError(t, first.Close())
	assert.Equal(t, []core.Submission{{ID: "waiting", Owner: alice}, {ID: "to notify", Owner: alice}}, adopt(second))
	assert.Empty(t, adopt(third))
}

func TestTooManyOpenSubmissionsAreRefusedAsAWhole(t *testing.T) {
	ctx, db := t.Context(), openAt(t, newPath(t))
	s := submissions{db, submissionLimits{open: quota{count: 2, size: 100, total: 150}, closed: quota{count: 9, size: 999, total: 999}}}
	require.NoError(t, s.Add(ctx, submission("a", alice, 90)))
	assert.ErrorIs(t, s.Add(ctx, append(submission("b", bob, 1), submission("c", bob, 1)...)), core.ErrBusy, "an app's end users share its count")
	assert.ErrorIs(t, s.Add(ctx, submission("d", alice, 11)), core.ErrBusy)
	assert.ErrorIs(t, s.Add(ctx, submission("e", otherApp, 61)), core.ErrBusy)
	require.NoError(t, s.Add(ctx, submission("f", otherApp, 60)))
	finish(t, s, "a", time.Now())
	require.NoError(t, s.Add(ctx, submission("g", alice, 90)))
	assert.Equal(t, []string{"a", "f", "g"}, storedIDs(t, db))
}

func TestTheOldestFinishedSubmissionsOfWhoeverHasTooMuchAreDeleted(t *testing.T) {
	ctx, db := t.Context(), openAt(t, newPath(t))
	s := submissions{db, submissionLimits{open: quota{count: 9, size: 999, total: 999}, closed: quota{count: 2, size: 100, total: 150}, age: time.Hour}}
	complete := func(id string, owner core.Caller, size int, at time.Time) []string {
		require.NoError(t, s.Add(ctx, submission(id, owner, size-1)))
		finish(t, s, id, at)
		return storedIDs(t, db)
	}
	require.NoError(t, s.Add(ctx, submission("open", alice, 500)))
	complete("0", otherApp, 10, time.Now().Add(-2*time.Hour))
	complete("a", alice, 10, time.Now())
	complete("b", bob, 10, time.Now())
	assert.Equal(t, []string{"0", "b", "c", "open"}, complete("c", alice, 10, time.Now()), "over the count")
	assert.Equal(t, []string{"0", "d", "open"}, complete("d", alice, 95, time.Now()), "over the size")
	assert.Equal(t, []string{"0", "e", "open"}, complete("e", otherApp, 60, time.Now()), "over the total")
	require.NoError(t, s.Expire(ctx))
	assert.Equal(t, []string{"e", "open"}, storedIDs(t, db))
}
