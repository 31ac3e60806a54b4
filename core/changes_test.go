package core_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// interrupted has no change sets, and an apply that was cut short.
type interrupted struct{ core.ChangeStore }

func (interrupted) Recover(context.Context) ([]string, error) {
	return []string{"The earlier version is at /ann/plans.orig."}, nil
}

func (interrupted) Get(context.Context, string) (core.ChangeSet, error) {
	return core.ChangeSet{}, core.ErrNotFound
}

func TestOnlyTheLocalUserIsToldWhoseApplyWasCutShort(t *testing.T) {
	engine, _ := newEngine(t)
	engine.Changes = interrupted{}
	for _, local := range []bool{false, true} {
		_, err := engine.ApplyChanges(t.Context(), core.ChangeCall{ID: "x", LocalUser: local})
		require.ErrorIs(t, err, core.ErrNotFound)
		require.Equal(t, local, strings.Contains(err.Error(), "/ann/"), err)
	}
}

// longPaths has one change set, whose paths take 30 MB as JSON.
type longPaths struct{ core.ChangeStore }

func (longPaths) Get(context.Context, string) (core.ChangeSet, error) {
	return core.ChangeSet{Changes: slices.Repeat([]core.Change{{Path: strings.Repeat("\x01", 1000), Kind: core.Added}}, 5000)}, nil
}

func (longPaths) Discard(context.Context, string) error { return nil }

type keptRecords struct {
	core.Audit
	records []core.Record
}

func (k *keptRecords) Append(record core.Record) error {
	k.records = append(k.records, record)
	return nil
}

func TestLongPathsDoNotFloodTheAuditLog(t *testing.T) {
	engine, _ := newEngine(t)
	log := &keptRecords{}
	engine.Changes, engine.Audit = longPaths{}, log
	require.NoError(t, engine.DiscardChanges(t.Context(), core.ChangeCall{}))
	summary := log.records[0].Changes
	encoded, err := json.Marshal(summary)
	require.NoError(t, err)
	require.InDelta(t, 1<<20, len(encoded), 10_000)
	require.Equal(t, 5000, len(summary.Paths)+summary.More)
}
