package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

var alice, bob = core.Caller{Frontend: "http", Name: "app", User: "a"}, core.Caller{Frontend: "http", Name: "app", User: "b"}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "é ?#%", "sandbox.db") }

func openAt(t *testing.T, path string) *Store {
	s := New(path)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func pending(binding string, life time.Duration) core.Approval {
	return core.Approval{ID: core.NewID(), State: core.ApprovalPending, Binding: binding, Caller: alice, Expires: time.Now().Add(life), Code: "the code"}
}

func TestOneOfManyProcessesWinsAnApproval(t *testing.T) {
	path := newPath(t)
	var won atomic.Int64
	var ids sync.Map
	var racers sync.WaitGroup
	for range 8 {
		approvals := openAt(t, path).Approvals()
		racers.Go(func() {
			open, err := approvals.Open(t.Context(), pending("same", time.Hour))
			assert.NoError(t, err)
			ids.Store(open.ID, true)
			moved, err := approvals.Move(t.Context(), open.ID, core.ApprovalPending, core.ApprovalApproved, "someone")
			assert.NoError(t, err)
			if moved {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	assert.EqualValues(t, 1, won.Load())
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestUsedAndExpiredApprovalsAnswerNoRequest(t *testing.T) {
	ctx, approvals := t.Context(), openAt(t, newPath(t)).Approvals()
	first, err := approvals.Open(ctx, pending("a", time.Hour))
	require.NoError(t, err)
	listed, err := approvals.Pending(ctx)
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.Empty(t, listed[0].Code)
	_, err = approvals.Move(ctx, first.ID, core.ApprovalPending, core.ApprovalUsed, "")
	require.NoError(t, err)
	used, err := approvals.Get(ctx, first.ID)
	require.NoError(t, err)
	assert.Empty(t, used.Code, "code is not kept past its use")
	second, err := approvals.Open(ctx, pending("a", -time.Second))
	require.NoError(t, err)
	assert.NotEqual(t, first.ID, second.ID)

	moved, err := approvals.Move(ctx, second.ID, core.ApprovalPending, core.ApprovalApproved, "")
	require.NoError(t, err)
	assert.False(t, moved)
	_, err = approvals.Get(ctx, second.ID)
	assert.ErrorIs(t, err, core.ErrNotFound)
	state, err := approvals.State(ctx, second.ID)
	require.NoError(t, err)
	assert.Equal(t, core.ApprovalExpired, state)
}

func TestPendingApprovalsAreCapped(t *testing.T) {
	approvals := openAt(t, newPath(t)).Approvals()
	for i := range maxPending {
		_, err := approvals.Open(t.Context(), pending(fmt.Sprint(i), time.Hour))
		require.NoError(t, err)
	}
	_, err := approvals.Open(t.Context(), pending("one more", time.Hour))
	assert.ErrorIs(t, err, core.ErrBusy)
}

func TestArtifacts(t *testing.T) {
	ctx, artifacts := t.Context(), openAt(t, newPath(t)).Artifacts()
	made, err := artifacts.Create(ctx, alice, core.Artifact{Title: "Élan '); DROP", Type: "Code", Language: "Python", Content: "100%\x00 done"})
	require.NoError(t, err)
	got, err := artifacts.Get(ctx, alice, made.ID)
	require.NoError(t, err)
	assert.Equal(t, made, got)
	assert.Equal(t, core.ArtifactCode, got.Type)

	for search, want := range map[string]int{"": 1, "éLAN": 1, "0%": 1, "%d": 0, "_": 0, "');": 1, " done  élan": 1, "élan other": 0} {
		page, total, err := artifacts.List(ctx, alice, core.ArtifactQuery{Search: search})
		require.NoError(t, err)
		assert.Len(t, page, want, search)
		assert.Equal(t, want, total, search)
	}

	_, total, _ := artifacts.List(ctx, bob, core.ArtifactQuery{})
	assert.Zero(t, total)
	_, err = artifacts.Get(ctx, bob, made.ID)
	assert.ErrorIs(t, err, core.ErrNotFound)
	_, err = artifacts.Update(ctx, bob, made.ID, func(*core.Artifact) error { return nil })
	assert.ErrorIs(t, err, core.ErrNotFound)
	assert.ErrorIs(t, artifacts.Delete(ctx, bob, made.ID), core.ErrNotFound)

	_, err = artifacts.Update(ctx, alice, made.ID, func(a *core.Artifact) error {
		a.Content = strings.Repeat("x", int(core.MaxCodeSize)+1)
		return nil
	})
	assert.ErrorIs(t, err, core.ErrBadRequest)
	changed, err := artifacts.Update(ctx, alice, made.ID, func(a *core.Artifact) error {
		a.Title = "new"
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, []any{2, "new", made.Content}, []any{changed.Revision, changed.Title, changed.Content})
	require.NoError(t, artifacts.Delete(ctx, alice, made.ID))
	_, err = artifacts.Get(ctx, alice, made.ID)
	assert.ErrorIs(t, err, core.ErrNotFound)
}

func TestTokensAreKeptHashed(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
	s := openAt(t, path)
	secret, err := s.Tokens().Add(ctx, core.Token{Name: "web", Caller: "app", Roles: []core.Role{core.RoleRun}})
	require.NoError(t, err)
	_, err = s.Tokens().Add(ctx, core.Token{Name: "web"})
	assert.ErrorIs(t, err, core.ErrConflict)
	token, err := s.Tokens().Authenticate(ctx, secret)
	require.NoError(t, err)
	assert.True(t, token.May(core.RoleRun))
	assert.False(t, token.May(core.RoleApprove))
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(path + suffix)
		require.NoError(t, err)
		assert.NotContains(t, string(data), secret)
	}
	require.NoError(t, s.Tokens().Revoke(ctx, "web"))
	_, err = s.Tokens().Authenticate(ctx, secret)
	assert.ErrorIs(t, err, core.ErrNotFound)
}

func TestADatabaseThatCannotBeUsedIsNamedAndLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sandbox.db")
	rubbish := strings.Repeat("not a database ", 1000)
	require.NoError(t, os.WriteFile(path, []byte(rubbish), 0o600))
	s := openAt(t, path)
	_, err := s.Tokens().List(t.Context())
	assert.ErrorIs(t, err, core.ErrUnavailable)
	assert.ErrorContains(t, err, "move it aside")
	after, _ := os.ReadFile(path)
	assert.Equal(t, rubbish, string(after))

	require.NoError(t, os.Remove(path))
	require.NoError(t, s.write(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.Exec("PRAGMA user_version = 999")
		return err
	}), "the fix needs no restart")
	_, err = openAt(t, path).Tokens().List(t.Context())
	assert.True(t, errors.Is(err, core.ErrUnavailable) && strings.Contains(err.Error(), "later release"), err)
}

func TestCreateWithAKeyHappensOnce(t *testing.T) {
	ctx, artifacts := t.Context(), openAt(t, newPath(t)).Artifacts()
	create := func(owner core.Caller, key, content string) core.Artifact {
		made, err := artifacts.Create(ctx, owner, core.Artifact{Title: "t", Type: "text", Content: content, IdempotencyKey: key})
		require.NoError(t, err)
		return made
	}
	first, again := create(alice, "k", "first"), create(alice, "k", "again")
	assert.Equal(t, first.ID, again.ID)
	assert.Equal(t, "first", again.Content)
	assert.NotEqual(t, first.ID, create(alice, "other", "").ID)
	assert.Equal(t, "bob's", create(bob, "k", "bob's").Content)
	_, total, err := artifacts.List(ctx, alice, core.ArtifactQuery{})
	require.NoError(t, err)
	assert.Equal(t, 2, total)
}
