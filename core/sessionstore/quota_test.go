package sessionstore

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestOneAppsSessionsLeaveRoomForAnothers(t *testing.T) {
	store := newStore(t)
	store.appLimit = 5
	of := func(app string, user int) core.SessionID {
		return core.SessionID{Owner: core.Caller{Frontend: "http", Name: app, User: fmt.Sprint(user)}, Name: "s"}
	}
	create := func(id core.SessionID) error {
		session, err := store.Open(t.Context(), id, "")
		if err != nil {
			return err
		}
		defer session.Close()
		return session.Commit(core.MiB)
	}
	for user := range store.appLimit {
		require.NoError(t, create(of("greedy", user)))
	}
	assert.ErrorContains(t, create(of("greedy", 5)), "greedy and its end users have the most sessions allowed (5)")

	for user := range store.appLimit {
		require.NoError(t, create(of("modest", user)))
	}
	listed, err := store.ListOf(of("modest", 0).Owner)
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.Equal(t, of("modest", 0), listed[0].SessionID)

	require.NoError(t, os.Chtimes(filepath.Join(store.dirOf(of("greedy", 1)), manifestName), time.Time{}, time.Now().AddDate(-1, 0, 0)))
	assert.NoError(t, create(of("greedy", 5)), "an expired session does not count")
}
