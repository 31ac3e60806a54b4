package runner

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/sessionstore"
)

// slowBox ends only with the test.
type slowBox struct {
	core.Box
	end <-chan struct{}
}

func (b slowBox) Close() error {
	<-b.end
	return nil
}

func TestAwakeFilesAreDeletedBeforeTheBoxHasEnded(t *testing.T) {
	r := &Runner{options: Options{Awake: &sessionstore.Store{Dir: t.TempDir(), Limits: core.DefaultSessionLimits}}}
	b := &awakeBox{runner: r, id: core.SessionID{Name: "paused"}, instance: &instance{box: slowBox{end: t.Context().Done()}}, refill: func() {}}
	require.NoError(t, b.openStored(t.Context(), true))
	b.stored.SetAwake(core.AwakeInfo{ID: "paused"})
	require.NoError(t, b.stored.Commit(core.MiB))
	b.Close()
	require.NoError(t, r.DeleteAwake(t.Context(), b.id))
	left, err := r.StoredAwake()
	require.NoError(t, err)
	require.Empty(t, left)
}
