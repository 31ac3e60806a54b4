package core_test

import (
	"context"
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
