package pluginhost

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sandbox/core/cache"
)

func TestWatchRestsUntilSomethingChanges(t *testing.T) {
	home, elsewhere := t.TempDir(), t.TempDir()
	dir, target := filepath.Join(home, "made", "later"), filepath.Join(elsewhere, "target")
	var looks, changes atomic.Int64
	host := New([]string{dir}, cache.Dir(t.TempDir()), func() (map[string]string, error) {
		looks.Add(1)
		return nil, nil
	})
	defer host.Close()
	host.PinsFile = filepath.Join(home, "pins")
	go host.Watch(t.Context(), time.Millisecond, func() { changes.Add(1) })
	// after waits for a counter to rise, and then for fifty intervals to pass without a look.
	after := func(counter *atomic.Int64, change func() error) {
		t.Helper()
		before := counter.Load()
		require.NoError(t, change())
		require.Eventually(t, func() bool { return counter.Load() > before }, time.Minute, time.Millisecond)
		var last int64
		require.Eventually(t, func() bool {
			previous := last
			last = looks.Load()
			return last == previous
		}, time.Minute, 50*time.Millisecond)
	}
	require.NoError(t, os.WriteFile(target, []byte("1"), 0o700))
	require.Eventually(t, func() bool { return looks.Load() >= 2 }, time.Minute, time.Millisecond)
	after(&looks, func() error { return os.MkdirAll(dir, 0o700) })
	after(&changes, func() error { return os.Symlink(target, filepath.Join(dir, Prefix+"a")) })
	after(&changes, func() error { return os.WriteFile(target, []byte("22"), 0o700) })
	after(&looks, func() error { return os.WriteFile(host.PinsFile, nil, 0o600) })
	after(&looks, func() error { return os.WriteFile(host.PinsFile, []byte("in place"), 0o600) })
}
