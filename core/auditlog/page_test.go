//go:build unix

package auditlog

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func page(t *testing.T, log *Log, limit int, cursor string) (found []Entry, next string, err error) {
	t.Helper()
	next, err = log.Page(t.Context(), Query{Limit: limit}, cursor, func(e *Entry) error {
		found = append(found, *e)
		return nil
	})
	return found, next, err
}

func TestPagesAddUpToTheWholeLog(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, random *rand.Rand) {
		log, _ := history(t, random, 100)
		var all []Entry
		for cursor, more := "", true; more; more = cursor != "" {
			found, next, err := page(t, log, 1+random.IntN(5), cursor)
			require.NoError(t, err)
			require.NotEmpty(t, found)
			all, cursor = append(found, all...), next
		}
		assert.Equal(t, entries(t, log, Query{}), all)
	})
}

func TestACursorOutlivesItsRecords(t *testing.T) {
	log := New(newLog(t).path, Options{MaxSize: 500, Keep: 1})
	write := func(n int) {
		for i := range n {
			require.NoError(t, log.Append(core.Record{RunID: fmt.Sprint(i)}))
		}
	}
	write(3)
	_, cursor, err := page(t, log, 1, "")
	require.NoError(t, err)
	write(20)
	found, next, err := page(t, log, 1, cursor)
	require.NoError(t, err)
	assert.Empty(t, found, "rotation has dropped the older records")
	assert.Empty(t, next)

	require.NoError(t, os.RemoveAll(filepath.Dir(log.path)))
	write(3)
	_, _, err = page(t, log, 1, cursor)
	assert.ErrorIs(t, err, core.ErrBadRequest)
}

func TestOnlyADenialCountsAsDenied(t *testing.T) {
	log := newLog(t)
	for _, status := range []core.ApprovalState{"", core.ApprovalWithdrawn, core.ApprovalExpired} {
		require.NoError(t, log.Append(core.Record{Event: core.EventApproval, ApprovalStatus: status, User: `"ann" <ü>`}))
	}
	found := entries(t, log, Query{Filter: Filter{Verdict: core.Deny, User: `"ann" <ü>`}})
	require.Len(t, found, 1)
	assert.Empty(t, found[0].ApprovalStatus)
}
